/* Samples show where time goes but not how often a function is called. A short run measures it. */
#pragma once

#include "capture/auto/sampler.h"
#include "capture/auto/verdict.h"

/*
 * Traces `prospects` in the target of `options` for a moment, within `budget`, and fills in an
 * outcome for each. `*schedule_load` rises to the share that following context switches took. The
 * sampler must be running.
 */
bool trial_run(const GPtrArray *prospects, const struct capture_options *options, double budget,
	       struct sampler *sampler, struct outcome *outcomes, double *schedule_load,
	       GError **error);
