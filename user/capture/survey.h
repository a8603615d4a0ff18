/* Dry runs: where probes would go, and what this kernel and user allow. They touch no target. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "model/region.h"

struct surveyed_site {
	uint64_t address;
	const char *role;	 /* "entry", "exit", "count" or "loop" */
	const char *instruction; /* its mnemonic */
	bool stepped;
};

struct surveyed_function {
	const struct region *region;
	const char *refusal; /* why it cannot be traced, or NULL */
	const struct surveyed_site *sites;
	size_t site_count;
	bool exits_at_callers;		/* on some path */
	uint32_t least_ns, greatest_ns; /* the price of one call, over its exits */
};

struct survey_options {
	pid_t pid; /* or 0, with `path` */
	const char *path;
	char *const *include, *const *exclude;
	bool exact_sites;
	bool debuginfod;
	bool sources; /* fill in file, line and inlined */
	/* `function` is borrowed for the call. */
	void (*visit)(void *data, const struct surveyed_function *function);
	void *data;
};

/* `*measured` tells whether prices are this machine's, which takes privileges, or typical ones. */
bool survey_functions(const struct survey_options *options, bool *measured, GError **error);

enum verdict {
	VERDICT_GOOD,
	VERDICT_LIMITED,
	VERDICT_BLOCKS, /* tracing cannot work */
};

struct finding {
	const char *subject;
	enum verdict verdict;
	char *state;
	char *advice; /* or NULL */
};

/* An array of struct finding that frees their strings. */
GArray *survey_system(void);
