/*
 * Puts calls on the lanes of a timeline, so that those on one lane nest. A thread has one lane,
 * and more while fibers, goroutines or keyed spans that began on it overlap. Lanes are reused, so
 * their number goes with how much ran at once.
 */
#pragma once

#include "export/exporter.h"

struct lane {
	uint32_t index;	 /* in lanes.all */
	uint32_t run;	 /* counts from 1 */
	uint32_t number; /* among its thread's lanes: 0 for the first, which has no keyed span */
	int32_t pid, tid;
	char *thread_name, *process_name, *host; /* untrusted; `host` may be NULL */

	uint64_t stack_id, free_from_ns;
	bool held, queued;
	GQueue *spare; /* the further lanes of its thread that may be free, oldest first */
};

struct lanes {
	GPtrArray *all; /* struct lane */
	struct export_run run;
	uint32_t runs;
	GHashTable *by_stack, *by_thread;
	struct lane *latest;
};

/* A call on its lane, clipped to the window, in the time of the whole export. */
struct placed_call {
	const struct lane *lane;
	uint64_t begin_ns, end_ns;
	bool clipped;
};

void lanes_init(struct lanes *lanes);
void lanes_deinit(struct lanes *lanes);
/* `run->host` is borrowed until the next run. */
void lanes_begin_run(struct lanes *lanes, const struct export_run *run);
/* Takes calls in the order that the builder's observer gets them. An unmeasured one has no length.
 */
struct placed_call lanes_place(struct lanes *lanes, const struct call *call);

/* Printable names for a lane and its process. The caller frees them. */
char *lane_title(const struct lane *lane);
char *lane_process_title(const struct lane *lane);
