/*
 * An ELF file in memory, of which only the pages that were asked for are read; the rest is zeros.
 * libdw wants whole sections, which can be gigabytes, and a mapped file could shrink under it.
 */
#pragma once

#include "binary/internal.h"

struct sparse {
	struct image image; /* its descriptor is borrowed */
	uint8_t *bytes;
	uint8_t *loaded; /* a flag for each page */
	size_t size;
};

/* Has the headers and the names of the sections. Deinitialise it also after a failure. */
bool sparse_init(struct sparse *sparse, const struct image *file);
void sparse_deinit(struct sparse *sparse);

/* Does nothing for a pointer to other memory. */
void sparse_load(struct sparse *sparse, const void *start, uint64_t size);
/*
 * The bytes of `.debug_NAME`, loaded only if `whole`. A compressed section is always loaded, and
 * gives no bytes.
 */
struct cursor sparse_debug_section(struct sparse *sparse, const char *name, bool whole);
