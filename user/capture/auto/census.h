/* The stacks that were sampled, each once, with the time that its samples stand for. */
#pragma once

#include "capture/auto/atlas.h"

struct trail {
	uint64_t ns;
	enum activity activity;
	bool whole; /* no caller is missing */
	uint32_t count;
	struct place *places[]; /* innermost first; NULL for code that no file describes */
};

struct census {
	GPtrArray *trails;
	GHashTable *index;
	uint64_t busy_ns, busy_samples, blocked_ns;
	uint64_t elapsed_ns; /* for how long samples were taken */
	uint32_t round;	     /* its owner advances it, to learn what is sampled from then on */
};

void census_init(struct census *census);
void census_deinit(struct census *census);
void census_count(struct census *census, const struct walk *walk, enum activity activity,
		  uint64_t ns);

static inline bool trail_is_busy(const struct trail *trail)
{
	return trail->activity != ACTIVITY_BLOCKED;
}
