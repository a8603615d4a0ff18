/*
 * Which functions to trace: those that bring the tables closest to where the samples fell, for what
 * they cost. It works on named places, and touches no process.
 */
#pragma once

#include "capture/auto/census.h"

struct prospect {
	struct place *place;
	double share;	/* of the samples that have it on their stack */
	double working; /* of those on a CPU */

	/* Set by the verdicts of trials. */
	double cost;   /* the share of a thread that tracing it takes */
	bool refused;  /* it can have no probes, or has proved too dear */
	bool doubtful; /* its latest trial did not trace it throughout */
	bool seen;     /* it ran during a trial, so its cost is known */

	/* Their evidence. */
	double exact_cost; /* the most in a trial that traced it throughout */
	double calls_ns;   /* what its own calls cost in `watched_ns` */
	uint64_t watched_ns;
	unsigned strikes;
	bool fitted; /* it was in the latest trial that kept all its functions exact */
};

/* An array of struct prospect: at most `limit` traceable functions, the largest share first. */
GArray *chooser_prospects(const struct census *census, size_t place_count, size_t limit);
/* Those of the prospects that are worth tracing within `budget`, as pointers into their array. */
GPtrArray *chooser_choose(const struct census *census, size_t place_count, const GArray *prospects,
			  double budget);
