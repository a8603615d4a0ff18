/* A live run: attach, follow, re-plan, keep the budget, detach. Use one from a single thread. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "model/open_calls.h"
#include "model/sink.h"

#define ATTACHED_BUDGET 0.05

struct capture;
struct guide;
struct launch;
struct tap_client;

/* Borrowed until capture_destroy(). Lists of strings end with NULL, and may be NULL. */
struct capture_options {
	/* The target: one of these three. */
	const pid_t *pids;
	size_t pid_count;
	const char *cgroup;
	struct launch *launch; /* at its first hold; released by capture_stop() */
	bool follow;

	char *const *include;
	char *const *exclude;
	/* Selectors whose regions are never sampled: the run fails if the budget is too small. */
	char *const *never_sampled;
	/* May be NULL. With no `include`, it alone chooses, unless `executable_functions` is set.
	 */
	const struct tap_client *taps;
	bool executable_functions;
	/* May be NULL. Like `taps`, it chooses beside `include`, or alone. */
	const struct guide *guide;
	/* If there are any, calls count only inside the functions of these, which are never
	 * sampled. */
	char *const *scope;

	double max_overhead; /* a share of one thread; 0 for no budget */
	size_t buffer_size;  /* of each ring; 0 for the default */
	bool cpu_time;
	bool exact_sites;
	bool debuginfod;

	struct sink *sink;
	struct open_calls open_calls; /* of a stack builder that `sink` feeds */

	/* Both may be NULL. `cancelled` is asked during a long attach. */
	void (*warn)(void *data, const char *text);
	bool (*cancelled)(void *data);
	void *data;
};

/* Returns with the probes live and `begin` delivered. After a failure nothing stays attached. */
struct capture *capture_start(const struct capture_options *options, GError **error);

/* Readable when capture_step() has work, which is at least every few milliseconds. */
int capture_fd(const struct capture *capture);
/* Does the work that is due, without waiting. After a failure, capture_finish() still works. */
bool capture_step(struct capture *capture, GError **error);
/* Whether the launched command, or else every traced process, has ended. */
bool capture_target_ended(const struct capture *capture);

const struct progress *capture_progress(const struct capture *capture);
const char *capture_target_name(const struct capture *capture);
size_t capture_function_count(const struct capture *capture);

/* Detaches, and delivers the remaining events. The sink still takes notes. */
void capture_stop(struct capture *capture);
/* The same, if that has not been done, and then the final progress. */
void capture_finish(struct capture *capture);
void capture_destroy(struct capture *capture);
