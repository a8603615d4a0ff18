/*
 * One trace of `spent top`: the one that its command line asks for, or the same processes again,
 * perhaps under one function.
 */
#pragma once

#include "analysis/slicer.h"
#include "cli/live.h"
#include "cli/output.h"

struct top_trace {
	char **words; /* its own copy of the command line, which parsing reorders */
	struct target target;
	struct output output;
	uint64_t period_ns;

	pid_t launched;
	struct slicer slicer;
	struct live live;
};

/* Parses the command line, which ends with NULL and must outlive the trace. */
struct top_trace *top_trace_create(char *const *argv, GError **error);
void top_trace_destroy(struct top_trace *trace);
typedef struct top_trace TopTrace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TopTrace, top_trace_destroy)

/* Before it starts: attach to a command that an earlier trace launched, and to its children. */
void top_trace_rejoin(struct top_trace *trace, pid_t launched);
/* Before it starts: leave out those of its processes that have ended, unless all have. */
void top_trace_drop_ended(struct top_trace *trace);
/* Before it starts: as if the regions had been `--under selector`. */
void top_trace_narrow(struct top_trace *trace, const char *selector);
bool top_trace_start(struct top_trace *trace, GError **error);

/* A selector for just this function. The caller frees it. */
char *selector_for(const struct region *function, bool has_namesake);
