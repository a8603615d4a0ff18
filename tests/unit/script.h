/* A made-up run: a list of events that can be played into any sink. */
#pragma once

#include <glib.h>

#include "analysis/builder.h"

/* Regions "r0" to "r7" are functions; then come these. Thread N has tid 100 + N and pid 100. */
enum {
	SCRIPT_FUNCTIONS = 8,
	SCRIPT_SPAN = SCRIPT_FUNCTIONS,
	SCRIPT_OTHER_SPAN,
	SCRIPT_COUNTER,
	SCRIPT_VALUE,
	SCRIPT_LEAF, /* counted only */
	SCRIPT_REGIONS,
	SCRIPT_THREADS = 3,
};

/* Delivers `begin`, the regions and the threads. */
void script_begin(struct sink *sink);
void script_end(struct sink *sink, uint64_t time_ns);
/* All of a run, with progress after every `batch` events that tells the sink a second is over. */
void script_play(struct sink *sink, const GArray *events, size_t batch);

/* What really happened in a random run, for a model to work from. */
struct true_call {
	uint32_t region, thread;
	int parent; /* an index, or -1 */
	uint64_t begin_ns, end_ns;
	size_t stack, begin_event, end_event;
	enum ending ending;
};

struct random_run {
	GArray *events;
	GArray *stacks; /* size_t: the stack that each event was on */
	GArray *calls;
};

enum random_style {
	RANDOM_PLAIN,
	RANDOM_FIBERS,
	RANDOM_GOROUTINES,
	RANDOM_STYLES,
};

/* Recursion, tail calls, unwinding, unseen ends and stacks that change threads. */
struct random_run random_run_create(uint32_t seed, size_t steps, enum random_style style);
void random_run_deinit(struct random_run *run);

/* The row of that name, or NULL. */
const struct row *find_row(const GArray *rows, const char *name);
/* The JSON summary. The caller frees it. */
char *summary_of(const struct profile *profile);
