/*
 * The interface that consumes a run. Everything passed in is borrowed for the call.
 *
 * `begin` comes first. Region and thread ids are small and dense, and are defined before an event
 * uses them; defining a live id again updates it. `progress` comes several times a second, and
 * last of all with `final` set, unless the run was cut short. A sink that can fail keeps its
 * error for its owner to ask for.
 */
#pragma once

#include <stddef.h>

#include "model/event.h"
#include "model/region.h"

/* Ties a moment of the run to the wall clock. */
struct anchor {
	uint64_t time_ns;
	int64_t unix_ns;
	uint32_t uncertainty_ns;
	int32_t utc_offset_s; /* of the tracing machine's zone */
};

struct run {
	struct anchor anchor; /* of time zero */
	uint64_t start_monotonic_ns;
	const char *host;
	const char *target;  /* for a heading: "redis-server (pid 812)" */
	double max_overhead; /* 0 with no budget */
	bool cpu_time;	     /* EVENT_CPU is collected */
	bool scoped;	     /* only regions with `scope`, and calls inside them, count */
};

struct thread_info {
	int32_t pid;
	int32_t tid;
	const char *name;
	const char *process_name;
};

enum note_kind {
	NOTE_SKIPPED, /* `name` in `module` is not traced, because of `text` */
	NOTE_BLIND,   /* `module` of `pid` ran without probes from `from_ns` to `to_ns` */
	NOTE_ADVICE,  /* `text` is for the reader of the tables */
};

struct note {
	enum note_kind kind;
	const char *name, *module, *text; /* NULL where they do not apply */
	int32_t pid;
	uint64_t from_ns, to_ns;
};

/* Totals since time zero. */
struct progress {
	uint64_t time_ns;  /* events before this have been delivered */
	uint64_t recorded; /* by count_region_events() */
	uint64_t lost;
	/* Time less this grows with the target's own work: see capture/work.h. */
	uint64_t stolen_ns;
	double overhead;     /* the largest share of the run that probes took from one thread */
	bool cpu_time_ended; /* EVENT_CPU stopped early, so what it tells is unknown for the run */
	bool final;
};

struct sink {
	void (*begin)(struct sink *sink, const struct run *run);
	void (*region)(struct sink *sink, uint32_t id, const struct region *region);
	void (*thread)(struct sink *sink, uint32_t id, const struct thread_info *thread);
	void (*events)(struct sink *sink, const struct event *events, size_t count);
	void (*note)(struct sink *sink, const struct note *note);
	void (*anchor)(struct sink *sink, const struct anchor *anchor);
	void (*progress)(struct sink *sink, const struct progress *progress);
};
