/* Turns calls back into events, for a sink that is to get only some of a run's calls. */
#pragma once

#include "analysis/builder.h"

/* Threads share these ids by their tid, so that a run of any length needs no more. */
#define RETOLD_THREADS 1024

struct told_call {
	uint64_t begin_ns, end_ns;
	uint32_t region_id, depth;
	uint32_t cost_ns; /* of the probes in its exclusive time */
	uint8_t ending;	  /* ENDED_OPEN also while it still runs */
	uint8_t flags;	  /* of its EVENT_ENTER */
};

/* Start with all zero but `sink`. */
struct reteller {
	struct sink *sink;
	int32_t tids[RETOLD_THREADS];
	struct event next; /* has the thread and the time of the next event */
};

struct told_call told_call_of(const struct call *call);

/* Chooses the thread and the stack of the calls that follow. `time_ns` is the earliest of theirs.
 */
void retell_on(struct reteller *reteller, const struct thread_info *thread, uint64_t stack,
	       uint64_t time_ns);
/*
 * Tells `calls`, which it sorts. `open` holds the calls that have been entered and not ended on
 * this stack, outermost first, and is kept up to date. Both are arrays of struct told_call.
 */
void retell_calls(struct reteller *reteller, GArray *calls, GArray *open);
/* Ends the innermost of `open` as `call` says. */
void retell_end(struct reteller *reteller, const struct told_call *call, GArray *open);
