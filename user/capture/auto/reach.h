/* The functions that some others call, found from their code and from samples. */
#pragma once

#include "capture/auto/census.h"

struct reach_options {
	struct atlas *atlas;
	const GPtrArray *files; /* struct atlas_file, in the order that imports are looked up */
	const struct census *census; /* adds calls through pointers */
	unsigned depth;
	size_t limit;	/* of selectors; the nearest calls come first */
	bool libraries; /* go beyond the main programs */
};

/* Adds to `selectors` new strings that choose the callees of `roots`. False if `limit` cut it. */
bool reach_from(const GPtrArray *roots, const struct reach_options *options, GPtrArray *selectors);
