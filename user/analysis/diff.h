/* What changed between two profiles, which may be of different builds. */
#pragma once

#include "analysis/profile.h"

/* All the rows of one name and key in one profile. Times are net, and estimates if sampled. */
struct side {
	bool present, timed, estimated;
	uint64_t calls, exclusive_ns, inclusive_ns;
};

struct change {
	const struct region *region; /* of either profile */
	struct side old, new;
	/* The change in exclusive time, and its two causes, which add up to it. */
	int64_t exclusive_ns, from_calls_ns, from_speed_ns;
	bool fails;
};

struct diff {
	const struct profile *old, *new; /* borrowed */
	GArray *changes;		 /* the largest first, whichever its sign */
	uint64_t old_total_ns, new_total_ns;

	bool gated;
	double fail_above;
	bool total_fails;
	size_t failures; /* of regions */
};

void diff_init(struct diff *diff, const struct profile *old, const struct profile *new);
/*
 * Marks the regions whose time grew by more than the share `fail_above`, and the total if it did.
 * A region with less than `least_ns` cannot fail, and a new one only counts in the total.
 */
void diff_gate(struct diff *diff, double fail_above, uint64_t least_ns);
void diff_deinit(struct diff *diff);

static inline bool diff_fails(const struct diff *diff)
{
	return diff->total_fails || diff->failures;
}

static inline struct change *change_at(const struct diff *diff, size_t index)
{
	return &g_array_index(diff->changes, struct change, index);
}

/* False if either side only counted its calls. */
static inline bool change_is_timed(const struct change *change)
{
	return change->old.timed == change->old.present && change->new.timed == change->new.present;
}
