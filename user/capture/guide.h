/* How what samples the target, for --auto and --under, takes part in a live run. */
#pragma once

#include "model/event.h"
#include "plan/selection.h"

#include <sys/types.h>

struct capture;

struct guide {
	/* Adds selectors, which stay its own, for a binary that is being planned. None need match.
	 */
	void (*select)(void *data, const struct candidate *candidate, GPtrArray *selectors);
	/* Calls capture_add_running() for the threads of an attached target, just before time zero.
	 * May be NULL. */
	void (*find_running)(void *data, struct capture *capture);
	void *data;
};

/* Addresses are the process's. */
struct running_call {
	uint64_t function;
	uint64_t frame; /* where `return_address` lies */
	uint64_t return_address;
};

struct running_thread {
	pid_t pid, tid;
	uint64_t time_ns; /* when it was so, on the kernel's monotonic clock */
	enum cpu_state state;
	const struct running_call *calls; /* outermost first */
	size_t count;
};

void capture_add_running(struct capture *capture, const struct running_thread *thread);

/* The share of a thread that `cpu_time` takes; 1 once it has been given up for that. */
double capture_schedule_load(const struct capture *capture);
/* Visits each function that has probes, with the share of a thread that they take. */
typedef void load_fn(void *data, const struct region *region, bool called, double share);
void capture_each_load(const struct capture *capture, load_fn *visit, void *data);
