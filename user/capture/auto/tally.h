/*
 * The sink of a trial. It counts each function's calls and how long it was watched, and tells the
 * engine which calls are open, so that exits are armed as they will be in the run.
 */
#pragma once

#include <glib.h>

#include "model/open_calls.h"
#include "model/sink.h"

struct tally;

struct count {
	uint64_t calls, watched_ns;
};

struct tally *tally_create(void);
void tally_destroy(struct tally *tally);

struct sink *tally_sink(struct tally *tally);
struct open_calls tally_open_calls(struct tally *tally);
uint64_t tally_events(const struct tally *tally);
/* Of the functions of that name, up to `now_ns`. All zero if none has been called. */
struct count tally_count(const struct tally *tally, const char *module, const char *name,
			 uint64_t now_ns);
/* The share of that time for which the busiest thread waited for a CPU. */
double tally_waiting_share(const struct tally *tally, uint64_t now_ns);
