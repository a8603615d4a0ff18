/* The budget's windows: which sampled units are on, and for how long. */
#pragma once

#include "capture/engine.h"

/* Of the budget, what always-on units may take while others are sampled. */
#define STEADY_SHARE 0.6

struct windows {
	GQueue waiting; /* units that have not had their trial */
	GQueue sampled;
	GPtrArray *open; /* the units of the current window */
	bool trial;
	uint64_t opened_at, stolen_before, cost_before, cpu_before; /* of a trial */
	uint64_t due; /* when the next may open; the budget moves it */
	uint64_t loan_at, loan_gap_ns;
	size_t trial_units, retrials;
	GRand *random;

	/* Kept by the budget. */
	uint64_t stolen_ns, cost_ns;
	double steady_load;
};

void windows_init(struct windows *windows);
void windows_deinit(struct windows *windows);
/* Of the budget, what always-on units may take now. */
double windows_steady_share(const struct windows *windows);
/* Takes a unit that was always on, and has just shown this load. */
void windows_add(struct capture *capture, struct windows *windows, struct unit *unit, double load);
uint64_t windows_step(struct capture *capture, struct windows *windows);

/* The budget under which a unit with this load would always be on. */
double budget_for_load(double load);
