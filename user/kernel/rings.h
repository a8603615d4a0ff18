/* The ring buffers, read as one stream in order of time. libbpf's reader cannot merge rings. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "records.h"

struct ring {
	int fd;
	uint64_t *consumer;
	const uint64_t *producer;
	const uint8_t *data;
};

struct rings {
	struct ring ring[MAX_RINGS];
	unsigned count; /* a power of two */
	size_t size;
};

typedef void record_fn(void *data, const struct record *record);

/* `size` is that of each ring, or 0 for the default; it is rounded up to a power of two. */
bool rings_init(struct rings *rings, size_t size, GError **error);
void rings_deinit(struct rings *rings);

/*
 * Visits the records stamped before `until`, which must have passed. Returns the time up to which
 * all have been visited: `until`, or less if a record is still being written.
 */
uint64_t rings_drain(struct rings *rings, uint64_t until, record_fn *visit, void *data);
