/*
 * A sink that passes on only slow calls, each with its callers and the calls that it made, so that
 * a recording can wait for a rare stall in bounded memory and disk.
 */
#pragma once

#include "analysis/builder.h"

struct stalls;

/* Borrowed until stalls_destroy(). */
struct stall_options {
	struct sink *next;
	/* A call that takes longer is a stall. UINT64_MAX for a region that is not watched. */
	uint64_t (*threshold_ns)(void *data, const struct region *region);
	/* `again` if it is around a call that was itself a stall: the same stall, seen further out.
	 */
	void (*stall)(void *data, const struct call *call, const GArray *anchors, bool again);
	/* Gets the tables of all calls now and then, and just before the final progress. */
	void (*tables)(void *data, const struct profile *profile);
	void *data;
};

struct stalls *stalls_create(const struct stall_options *options);
struct sink *stalls_sink(struct stalls *stalls);
void stalls_destroy(struct stalls *stalls);
