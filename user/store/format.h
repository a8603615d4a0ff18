/* The framing of a recording. docs/recording.md describes the whole format. */
#pragma once

#include <zstd.h>

#include "store/bytes.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define FILE_MAGIC "\x89SPENT\r\n"
#define FORMAT_VERSION 1

#define MAX_SECTION_SIZE (256u << 20)
#define MAX_REGION_IDS (1u << 22)
#define MAX_THREAD_IDS (1u << 20)

/* Thread ids are reused, so a definition has its place among the events. `value` says which. */
#define EVENT_DEFINE_THREAD 255

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t reserved;
};

enum section {
	SECTION_FACTS,	 /* records.h */
	SECTION_OUTLINE, /* outline.h; empty if the events must always be read */
	SECTION_EVENTS,	 /* codec.h */
	SECTIONS,
};

struct chunk_header {
	uint64_t number;
	uint64_t first_ns, last_ns; /* of its events */
	struct section_header {
		uint32_t stored_size, size, crc;
	} sections[SECTIONS];
	uint32_t crc; /* of the above */
};

G_STATIC_ASSERT(sizeof(struct chunk_header) == 64);

uint32_t checksum(const void *data, size_t size);

/* Starts a chunk in `out`, replacing what it held. */
void chunk_begin(struct bytes *out);
/* Adds the next section. Each of its parts gets its own entropy tables. */
void chunk_add_section(struct bytes *out, struct section_header *section, ZSTD_CCtx *zstd,
		       const struct bytes *parts, size_t count);
void chunk_end(struct bytes *out, struct chunk_header *header);
