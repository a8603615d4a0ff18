/*
 * What trials prove about a prospect. Beside hot functions even a cheap one may be sampled, and the
 * engine then charges it for exits that it shares with them. So a function that was sampled is
 * judged by its own calls alone, and stays in doubt until a trial with few others settles it.
 */
#pragma once

#include "capture/auto/chooser.h"

/* Of one prospect in one trial. */
struct outcome {
	bool probed;
	bool sampled; /* by the budget */
	bool seen;
	double load; /* the share of a thread that the engine charged it */
	uint64_t calls, watched_ns;
	double call_ns; /* what it would charge for an average call */
};

/*
 * Adds its outcome to each of `tried`, which is `all` or a choice from it. A choice should have
 * fitted `budget`, so those that kept it from fitting are refused.
 */
void verdict_pass(const GPtrArray *all, const GPtrArray *tried, const struct outcome *outcomes,
		  double budget);
/*
 * Whether it is safe to trace without another trial. Costs that fit on average may come in the same
 * bursts, so all but the cheapest must have fitted together.
 */
bool verdict_is_final(const struct prospect *prospect, double budget);
/* When there is no time for another trial: refuses the prospect if too little is known of it. */
void verdict_close(struct prospect *prospect, double budget);
