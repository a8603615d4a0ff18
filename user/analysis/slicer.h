/* Cuts a running trace into intervals, each with tables of its own. Together they make the run. */
#pragma once

#include "analysis/builder.h"

struct slicer {
	struct builder *builder;
	uint64_t period_ns, due_ns;
	struct progress before; /* at the start of this interval */
};

/* At least 100 ms. */
bool parse_interval(const char *text, uint64_t *ns, GError **error);

/* Returns the sink that the run must go to. */
struct sink *slicer_init(struct slicer *slicer, uint64_t period_ns);
void slicer_deinit(struct slicer *slicer);

/* Whether the interval is over at `progress`. If so, the next is due on the period's beat. */
bool slicer_is_due(struct slicer *slicer, const struct progress *progress);
/* Ends the interval, and returns its tables. Their counts of events are the interval's too. */
struct profile *slicer_take(struct slicer *slicer);
