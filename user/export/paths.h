/* A profile's call tree laid out flat: each path, then all below it, heaviest first. */
#pragma once

#include "analysis/profile.h"

/* For formats that repeat all of a path's callers, whose size goes with the square of the depth. */
#define MAX_PATH_DEPTH 1000

enum weight {
	WEIGHT_TIME, /* as in the tables: without the probes' cost, and extrapolated if sampled */
	WEIGHT_RAW,  /* the time as it was measured */
	WEIGHT_CALLS,
	WEIGHTS,
};

extern const char *const weight_names[WEIGHTS];

struct call_path {
	uint32_t region_id;
	uint32_t depth; /* 0 for a root */
	uint64_t own[WEIGHTS];
	uint64_t total[WEIGHTS]; /* with all below it */
};

/*
 * An array of struct call_path. Calls from `max_depth` down are summed by region, below one path
 * whose region id is `profile->regions->len`.
 */
GArray *call_paths(const struct profile *profile, uint32_t max_depth);

static inline const struct call_path *call_path_at(const GArray *paths, size_t index)
{
	return &g_array_index(paths, struct call_path, index);
}
