/*
 * stat's --interval and --prometheus: results while the run goes on. A thread of its own writes
 * them, so that a slow disk or reader lengthens an interval and loses no event.
 */
#pragma once

#include "analysis/slicer.h"
#include "cli/live.h"
#include "cli/output.h"

/* Start with all zero: `g_auto(Interval) interval = { 0 };`. */
struct interval {
	char *period, *prometheus, *buckets; /* as typed */

	char *json; /* where the lines go, or NULL */
	bool takes_stdout;
	struct sink *sink; /* for live_start(); NULL without lines */
	struct interval_state *state;
};

void interval_add_options(struct interval *interval, GOptionContext *context);
/* Call it before output_prepare(): it takes --json over from `output`. */
bool interval_prepare(struct interval *interval, const struct target *target, struct output *output,
		      GError **error);
/* Like live_run(), and writes each interval, the last one too. */
bool interval_run(struct interval *interval, struct live *live, GError **error);

void interval_deinit(struct interval *interval);
typedef struct interval Interval;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Interval, interval_deinit)
