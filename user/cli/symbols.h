/* Names functions that were recorded as `module+0x3f2a0`, from files with the same build id. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/region.h"

struct symbols;

/*
 * `paths`, which may be NULL, are unstripped binaries, debug files, or directories with a
 * .build-id tree. The system's own tree is always tried, and debuginfod last, if at all.
 */
struct symbols *symbols_create(char *const *paths, bool debuginfod, GError **error);
void symbols_destroy(struct symbols *symbols);

/* If the region has no name and one is found, the old one becomes its first alias. */
void symbols_name(struct symbols *symbols, struct region *region);
/* Says which of the given files named nothing. */
void symbols_warn(const struct symbols *symbols);
