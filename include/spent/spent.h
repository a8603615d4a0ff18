/*
 * libspent: trace processes, read recordings, and time regions by your own clock.
 * Build with `pkg-config --cflags --libs spent`. library.md in the manual has examples.
 *
 * Errors. A function that can fail returns false or NULL and, unless `error` is NULL, stores a new
 * error there for the caller to free. The library writes only to the streams and files that it is
 * given, never exits, and installs no signal handler. Running out of memory aborts.
 *
 * Threads. An object is for one thread at a time, and different objects are independent. A trace
 * stays with the thread that attached it. Callbacks run in the calling thread, and must return
 * normally and leave alone the object that called them.
 *
 * Growth. Structures that you fill begin with their size; zero the rest, and zero is the default.
 * Those that the library fills are reached by pointer only, and may gain members at the end.
 *
 * Times are nanoseconds. Names come from the traced program: they are untrusted bytes.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef SPENT_SPENT_H
#define SPENT_SPENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

const char *spent_version(void);

enum spent_error_code {
	SPENT_ERROR_USAGE, /* a wrong option, selector or call */
	SPENT_ERROR_NO_PROCESS,
	SPENT_ERROR_PRIVILEGE,
	SPENT_ERROR_NO_MATCH,
	SPENT_ERROR_DAMAGED, /* a file that is not what it should be */
	SPENT_ERROR_LIMIT,
	SPENT_ERROR_UNSUPPORTED,
	SPENT_ERROR_SYSTEM,
};

struct spent_error {
	enum spent_error_code code;
	const char *message; /* printable; it may have several lines */
};

/* Like all the functions that free, it takes NULL too. */
void spent_error_free(struct spent_error *error);

/* Profiles: the tables of a run. The fields mean what those of the JSON summary do. */

struct spent_profile;

struct spent_run {
	const char *host, *target;
	int64_t start_unix_ns;	 /* time zero */
	uint64_t from_ns, to_ns; /* the time that the tables cover */
	uint64_t events, lost_events;
	double overhead; /* the largest share of the run that probes took from one thread */
	bool cpu_time;	 /* the rows' runnable and blocked times are known */
	bool cut_short;	 /* the recording has no end */
	bool limited;	 /* a limit of size was reached; the JSON summary says which */
};

enum spent_kind {
	SPENT_KIND_FUNCTION,
	SPENT_KIND_SPAN,
	SPENT_KIND_COUNTER, /* its count is in `calls` */
	SPENT_KIND_VALUE,
};

struct spent_region {
	const char *name;
	const char *key, *module, *file, *group; /* NULL where there is none */
	uint32_t line;
	enum spent_kind kind;
	bool inlined; /* it also has inlined copies, whose calls are not counted */
};

struct spent_row {
	const struct spent_region *region;
	uint64_t calls, ended, open, unwound, unmeasured;
	uint64_t inclusive_ns, exclusive_ns;	     /* as measured */
	uint64_t net_inclusive_ns, net_exclusive_ns; /* less what the probes took */
	uint64_t runnable_ns, blocked_ns;	     /* parts of exclusive time */
	/* Of the calls that ended. */
	uint64_t min_ns, mean_ns, p50_ns, p90_ns, p99_ns, max_ns, last_ns;
	/* For the whole run. Unless `estimated`, they equal `calls` and the net times. */
	uint64_t estimated_calls, estimated_inclusive_ns, estimated_exclusive_ns;
	double coverage; /* below 1, the fields above the estimates are of that share of the run */
	bool estimated;
	bool counted_only; /* it has no times */
	/* Of SPENT_KIND_VALUE. */
	int64_t value_min, value_max;
	double value_mean;
};

struct spent_thread {
	pid_t pid, tid; /* `tid` is 0 for the sum of many ended threads */
	const char *name, *process_name;
};

/* A call path, all threads merged. */
struct spent_node {
	const struct spent_node *parent; /* NULL for a root */
	const struct spent_region *region;
	uint32_t depth;
	uint64_t calls, unmeasured;
	uint64_t inclusive_ns, exclusive_ns, net_inclusive_ns, net_exclusive_ns;
	uint64_t estimated_inclusive_ns, estimated_exclusive_ns;
};

/* A skipped function, a time without probes, or advice: what the rows cannot say. */
struct spent_note {
	const char *name, *module, *text; /* NULL where they do not apply */
	bool blind; /* `module` of `pid` ran without probes between these times */
	pid_t pid;
	uint64_t from_ns, to_ns;
};

/*
 * What these return lasts as long as the profile, and is NULL past the last index. Rows are the
 * timed regions by rank, then counters, then values: of one of the profile's threads or, with NULL,
 * of all merged. A node comes after its parent.
 */
const struct spent_run *spent_profile_run(const struct spent_profile *profile);
const struct spent_thread *spent_profile_thread(const struct spent_profile *profile, size_t index);
const struct spent_row *spent_profile_row(const struct spent_profile *profile,
					  const struct spent_thread *thread, size_t index);
const struct spent_node *spent_profile_node(const struct spent_profile *profile, size_t index);
const struct spent_note *spent_profile_note(const struct spent_profile *profile, size_t index);

/* Both flush `out`. The JSON is the summary that `spent report` and `spent diff` read. */
bool spent_profile_write_json(const struct spent_profile *profile, FILE *out,
			      struct spent_error **error);
bool spent_profile_print(const struct spent_profile *profile, FILE *out,
			 struct spent_error **error);

/* A format of your own. Any callback may be NULL; one that returns false ends the writing. */
struct spent_writer {
	size_t size;
	void *data;
	/* In this order: the merged rows have a NULL thread, and each thread's rows follow it. */
	bool (*begin)(void *data, const struct spent_run *run);
	bool (*row)(void *data, const struct spent_thread *thread, const struct spent_row *row);
	bool (*thread)(void *data, const struct spent_thread *thread);
	bool (*node)(void *data, const struct spent_node *node);
	bool (*note)(void *data, const struct spent_note *note);
	bool (*end)(void *data);
};

bool spent_profile_write(const struct spent_profile *profile, const struct spent_writer *writer,
			 struct spent_error **error);
void spent_profile_free(struct spent_profile *profile);

/* Single calls, each as it ends, so children first. All of it is borrowed for the callback. */

enum spent_ending {
	SPENT_ENDED_RETURNED,
	SPENT_ENDED_UNWOUND,
	SPENT_ENDED_OPEN,	/* its thread or the run ended first */
	SPENT_ENDED_UNMEASURED, /* at an unknown time before `end_ns` */
};

struct spent_call {
	const struct spent_region *region;
	const struct spent_thread *thread;
	uint64_t begin_ns, end_ns; /* since time zero */
	uint32_t depth;
	enum spent_ending ending;
	bool already; /* it was found in progress at `begin_ns` */
};

typedef void spent_call_fn(void *data, const struct spent_call *call);

/* Recordings and JSON summaries. Reading needs no privileges. */

struct spent_read_options {
	size_t size;
	/* These need a recording. A `to_ns` of 0 is the end. */
	uint64_t from_ns, to_ns;
	spent_call_fn *call;
	void *data;
};

/* `options` may be NULL. The path "-" is standard input. */
struct spent_profile *spent_read(const char *path, const struct spent_read_options *options,
				 struct spent_error **error);

/*
 * Tracing, which needs the privileges that `spent stat` does. A process has one trace attached at a
 * time. Until it is detached, the attaching thread runs at nice -10, if it may, and the process's
 * soft limit on descriptors is its hard limit. Helper threads close probes; they inherit that
 * priority, and idle ones may outlast the trace. libbpf's log goes to GLib's debug log from then
 * on.
 */

struct spent_trace;

#define SPENT_NO_BUDGET (-1.0)

/* Lists of strings end with NULL, and may be NULL. Only `data` is kept after spent_attach(). */
struct spent_trace_options {
	size_t size;

	/* The target: processes, which may include this one, or a control group. */
	const pid_t *pids;
	size_t pid_count;
	const char *cgroup;

	/* As -r, -x, --preset and -e. With only `exclude` or none, as --auto. */
	const char *const *regions, *const *exclude, *const *presets, *const *rules;

	double max_overhead;   /* a share of one thread; 0 is 0.05 */
	const char *recording; /* also writes the run to this file */

	spent_call_fn *call;
	void (*warn)(void *data, const char *text);
	void *data;

	bool follow, cpu_time, exact_sites;
	bool developer; /* as --level developer */
};

/* Returns with the probes live, which may take seconds. After a failure nothing stays attached. */
struct spent_trace *spent_attach(const struct spent_trace_options *options,
				 struct spent_error **error);
/*
 * Call spent_trace_step() whenever this descriptor is readable, which is every few milliseconds:
 * steps take the events and keep the budget. It is the trace's own, and -1 once that is detached.
 */
int spent_trace_fd(const struct spent_trace *trace);
/* Does the work that is due, without waiting for events. After a failure, detach. */
bool spent_trace_step(struct spent_trace *trace, struct spent_error **error);
/* Whether it is detached, or every traced process has ended. */
bool spent_trace_ended(const struct spent_trace *trace);
/* Removes the probes and takes the last events. It fails only if the recording does. */
bool spent_trace_detach(struct spent_trace *trace, struct spent_error **error);
/* A new profile of the run so far, which lags a little; after detaching, of all of it. */
struct spent_profile *spent_trace_profile(struct spent_trace *trace);
/* Detaches first, if need be. */
void spent_trace_free(struct spent_trace *trace);

/*
 * The region table of one thread, by the caller's own timestamps: no probes and no privileges.
 * Calls nest. A timestamp that is earlier than the last one counts as the last one.
 */

struct spent_table;

/* The table takes the id of the calling thread. */
struct spent_table *spent_table_create(void);
void spent_table_free(struct spent_table *table);
pid_t spent_table_thread(const struct spent_table *table);

/* The id of this region, which is created if need be. Ids count from 0. `file` may be NULL. */
uint32_t spent_table_region(struct spent_table *table, const char *name, const char *file,
			    uint32_t line);
/* NULL if there is no such region. */
const char *spent_table_name(const struct spent_table *table, uint32_t region);

/* Only the innermost running region can stop. A failure changes nothing. */
bool spent_table_start(struct spent_table *table, uint32_t region, uint64_t now_ns,
		       struct spent_error **error);
bool spent_table_stop(struct spent_table *table, uint32_t region, uint64_t now_ns,
		      struct spent_error **error);
bool spent_table_stop_named(struct spent_table *table, const char *name, uint64_t now_ns,
			    struct spent_error **error);
/* Zeroes the totals, and keeps the ids. Running calls go on, and add their time from now. */
void spent_table_reset(struct spent_table *table, uint64_t now_ns);

/* Of the calls that have stopped; recursion counts once. All are 0 for an unknown region. */
uint64_t spent_table_inclusive(const struct spent_table *table, uint32_t region);
uint64_t spent_table_exclusive(const struct spent_table *table, uint32_t region);
/* The whole duration of the call that stopped last. */
uint64_t spent_table_last(const struct spent_table *table, uint32_t region);
/* Inclusive time, with that of a call that is still running. */
uint64_t spent_table_elapsed(const struct spent_table *table, uint32_t region, uint64_t now_ns);

/* A new profile, in which running calls are open. It has no tree. */
struct spent_profile *spent_table_profile(const struct spent_table *table, uint64_t now_ns);
bool spent_table_print(const struct spent_table *table, uint64_t now_ns, FILE *out,
		       struct spent_error **error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
