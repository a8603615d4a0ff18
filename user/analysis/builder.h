/*
 * The stack builder: a sink that pairs events into calls and totals them. Its memory does not grow
 * with the number of events. It survives any events, and ignores those with undefined ids.
 */
#pragma once

#include "analysis/profile.h"
#include "analysis/stack.h"
#include "model/open_calls.h"

/* Reaching one of these sets a bit in profile.limits. */
#define MAX_ENDED_THREADS 4096 /* older ones are summed per process */
#define MAX_ENDED_ROWS 65536   /* in all the ended threads that are kept */
#define MAX_IDLE_STACKS 131072 /* fibers, goroutines, keyed spans; the oldest is unmeasured */
#define MAX_TREE_NODES 500000  /* the time of further paths stays with their callers */
#define MAX_DEPTH 1000000      /* deeper calls are unmeasured */

struct builder;

/* A timed call or span. Its times are not clipped to the window. */
struct call {
	const struct thread_info *thread; /* where it began */
	const struct region *region;
	uint32_t region_id;
	uint32_t depth;	   /* how many of its callers the observer sees */
	uint64_t stack_id; /* calls with one id nest; never reused, and 0 for keyed spans */
	uint64_t begin_ns, end_ns;
	uint64_t exclusive_ns, exclusive_cost_ns; /* within the window; the part that probes took */
	enum ending ending;
	bool already;		     /* it was found in progress at `begin_ns` */
	bool blind;		     /* it may have ended unseen: see ENTER_BLIND */
	const void *frame, *builder; /* for call_step_out() */
};

/* As the tables count it: one that was found in progress has no duration, and is open. */
static inline enum ending call_ending(const struct call *call)
{
	return call->already && call->ending != ENDED_UNMEASURED ? ENDED_OPEN : call->ending;
}

/* While it is being observed: turns a call into its caller, which is open. False for a root. */
bool call_step_out(struct call *call);

/* All zero takes everything. Borrowed until builder_destroy(). */
struct builder_options {
	uint64_t from_ns, to_ns; /* the window; a `to_ns` of 0 is the end */

	/* Only calls that began in these threads, and only inside these regions, themselves too. */
	bool (*wants_thread)(void *data, const struct thread_info *thread);
	bool (*is_within)(void *data, const struct region *region);
	/* The observer sees only these regions. */
	bool (*is_observed)(void *data, const struct region *region);
	/* May change a region, which owns its strings, before all the above see it. */
	void (*rename)(void *data, struct region *region);
	void *filter_data;
	/* Only this call, known by its region and beginning, and those inside it. */
	const struct call *only;

	/* Sees each wanted call that touches the window as it ends, so children first. */
	void (*observe)(void *data, const struct call *call);
	void *observer_data;
};

/* `options` may be NULL. */
struct builder *builder_create(const struct builder_options *options);
void builder_destroy(struct builder *builder);
typedef struct builder Builder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_destroy)

struct sink *builder_sink(struct builder *builder);
struct open_calls builder_open_calls(struct builder *builder);

/* NULL if it is not defined. */
const struct region *builder_region(const struct builder *builder, uint32_t id);

/* The tables so far, with open calls timed up to the latest progress. The builder is unchanged. */
struct profile *builder_snapshot(struct builder *builder);
/* Empties the tables. A running call's further time, and its whole duration, go to the new ones. */
void builder_reset(struct builder *builder);
/* Ends the calls that are still open, so that the observer sees them. No event may follow. */
void builder_finish(struct builder *builder);
