/*
 * What `spent export` knows of a format. Write errors stay in the stream.
 *
 * Most formats are made from the tables alone, and have only `write`. One that shows single calls
 * gets `start`; then for each recording `begin_run` and every `call`; and last of all `write`.
 */
#pragma once

#include <stdio.h>

#include "analysis/builder.h"
#include "export/paths.h"

struct export_job {
	FILE *out;
	enum weight weight; /* where a format has room for only one number */
	bool threads;	    /* rows for each thread, and not their sum */
	unsigned buckets;   /* of a histogram, to each doubling */
	void *state;	    /* the format's own, from `start` until `write` frees it */
};

/* Where one recording lies among those of an export. */
struct export_run {
	const char *host;	 /* NULL if it is the only one */
	uint64_t shift_ns;	 /* from the earliest time zero to its own */
	uint64_t from_ns, to_ns; /* the window, in its own time */
};

struct exporter {
	const char *name;
	const char *suffixes; /* of the files that it is chosen for, between spaces */
	bool binary;
	bool needs_calls; /* so it cannot be made from a summary */

	void (*start)(struct export_job *job);
	void (*begin_run)(void *state, const struct export_run *run);
	void (*call)(void *state, const struct call *call);
	/* After a failure `profile` is NULL for a format with a `start`, which then only frees. */
	void (*write)(struct export_job *job, const struct profile *profile);
};

extern const struct exporter trace_event_exporter, pprof_exporter, callgrind_exporter,
	folded_exporter, html_exporter, csv_exporter, prometheus_exporter;

/* The format called `name` or, if that is NULL, the one that the end of `path` stands for. */
const struct exporter *exporter_find(const char *name, const char *path, GError **error);
