/* Who calls a region, and what it calls, from the call tree. */
#pragma once

#include "analysis/profile.h"

struct neighbour {
	const struct region *region; /* NULL: no traced caller, or among callees its own time */
	uint64_t calls;
	uint64_t inclusive_ns, estimated_ns; /* as seen; net and scaled to the whole run */
};

/*
 * Arrays of struct neighbour, the heaviest first. The times in each add up to the region's
 * inclusive time, also under recursion: a moment belongs to the innermost call of the region.
 */
struct neighbours {
	GArray *callers, *callees;
};

/* `chosen` says for each region id whether it is the one in question. */
struct neighbours neighbours_find(const struct profile *profile, const bool *chosen);
void neighbours_deinit(struct neighbours *neighbours);
