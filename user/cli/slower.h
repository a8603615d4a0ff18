/* record --slower-than: keeps the tables of all calls, and the events of slow ones only. */
#pragma once

#include "analysis/stalls.h"
#include "cli/live.h"
#include "cli/region_filter.h"
#include "store/writer.h"

/* Start with all zero: `g_auto(Slower) slower = { 0 };`. */
struct slower {
	char **texts, *stop_after_text; /* as typed */

	uint64_t threshold_ns; /* of regions that have none of their own */
	GPtrArray *names;      /* of those that have; ends with NULL */
	GArray *thresholds_ns;
	struct region_filter *filter;
	guint64 stop_after, count;
	struct stalls *stalls;
	struct target *target;
	struct writer *writer;
	struct live *live;
};

/* With no other regions, those that have a threshold become the selection of `target`. */
void slower_add_options(struct slower *slower, struct target *target, GOptionContext *context);
/* Checks the options, and keeps the watched regions from being sampled. */
bool slower_prepare(struct slower *slower, GError **error);
/* What `live` should feed: the writer's own sink if there is no threshold. Both are borrowed. */
struct sink *slower_sink(struct slower *slower, struct writer *writer, struct live *live);
/* After the run: says how many were caught, and if a named region never appeared. */
void slower_conclude(const struct slower *slower);

void slower_deinit(struct slower *slower);
typedef struct slower Slower;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slower, slower_deinit)
