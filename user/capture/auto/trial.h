/* Samples show where time goes but not how often a function is called. A short run measures it. */
#pragma once

#include "capture/auto/chooser.h"
#include "capture/auto/sampler.h"

/*
 * Traces `prospects` in the target of `options` for a moment, within `budget`, and completes them.
 * `*schedule_load` is the share that following context switches took. The sampler must be running.
 */
bool trial_run(const GPtrArray *prospects, const struct capture_options *options, double budget,
	       struct sampler *sampler, double *schedule_load, GError **error);
