/* What a probe costs on this machine, measured by probing ourselves for a few milliseconds. */
#pragma once

#include "kernel/programs.h"
#include "plan/plan.h"

/* Those of a virtual machine, for when they cannot be measured. */
extern const struct prices typical_prices;

/*
 * Sets the prices and traits of `options`. The links are appended to `links` (int): closing one
 * delays other attaches, so the caller picks the moment.
 */
bool calibrate(struct programs *programs, struct plan_options *options, GArray *links,
	       GError **error);
/* The same outside a run: it loads the programs, measures, and leaves nothing. */
bool calibrate_alone(struct plan_options *options, GError **error);
