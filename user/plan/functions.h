/* Steps 1 to 3 of the planner, for the functions and taps of one module. */
#pragma once

#include "plan/plan.h"

/*
 * Adds a unit for each of `choices` (struct choice *) that can be traced, and units and sites for
 * `taps` (struct tap *, which must outlive the plan). Do this once, before the module is armed.
 * If `units` is not NULL, it gets each choice's unit, or NULL where it was skipped.
 */
void plan_functions(struct plan *plan, struct module *module, const GPtrArray *choices,
		    const GPtrArray *taps, GPtrArray *units);
