/* The running totals of one region. A tally owns its memory, and all zero is an empty one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/histogram.h"

/* A length of time and its parts. What is neither runnable nor blocked was on a CPU. */
struct times {
	uint64_t wall_ns;
	uint64_t cost_ns; /* the estimate of what probes took */
	uint64_t runnable_ns, blocked_ns;
	uint64_t user_ns, system_ns; /* as the kernel charged them */
};

/* Adds `plus` and takes away `minus`. Without `split`, only wall time and cost are touched. */
static inline void times_move(struct times *to, const struct times *plus, const struct times *minus,
			      bool split)
{
	to->wall_ns += plus->wall_ns - minus->wall_ns;
	to->cost_ns += plus->cost_ns - minus->cost_ns;
	if (!split)
		return;
	to->runnable_ns += plus->runnable_ns - minus->runnable_ns;
	to->blocked_ns += plus->blocked_ns - minus->blocked_ns;
	to->user_ns += plus->user_ns - minus->user_ns;
	to->system_ns += plus->system_ns - minus->system_ns;
}

static inline struct times times_plus(struct times a, struct times b)
{
	times_move(&a, &b, &(struct times){ 0 }, true);
	return a;
}

/* a - b, but never below zero. */
static inline uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/* The nearest whole number that a uint64_t holds; estimates can lie outside on either side. */
static inline uint64_t whole(long double number)
{
	return number >= 0x1p63L ? INT64_MAX : number > 0 ? (uint64_t)(number + 0.5L) : 0;
}

static inline uint64_t times_net(struct times times)
{
	return less(times.wall_ns, times.cost_ns);
}

static inline uint64_t times_cpu(struct times times)
{
	return less(times.wall_ns, times.runnable_ns + times.blocked_ns);
}

/* Statistics of signed numbers. */
struct moments {
	__int128 sum;
	long double mean, squares; /* the sum of squared distances from the mean */
	uint64_t count;
	int64_t min, max;
};

void moments_add(struct moments *moments, int64_t value);
void moments_merge(struct moments *to, const struct moments *from);
double moments_stddev(const struct moments *moments);

struct tally {
	uint64_t calls; /* of a counter, its count */
	struct times inclusive, exclusive;

	/* Of the calls that ended, by returning or unwinding. */
	uint64_t ended, ended_ns;
	uint64_t min_ns, max_ns, max_at_ns; /* max_at_ns is when the longest began */
	uint64_t last_ns, last_at_ns;	    /* last_at_ns is when the last ended */
	unsigned __int128 squares;
	struct histogram histogram;

	uint64_t open, unwound, unmeasured;
	uint64_t open_net_ns;	     /* the part of net inclusive time that is from open calls */
	uint64_t unmatched, crossed; /* span ends with no begin; span ends out of order */
	struct moments *values;	     /* of a value statistic, else NULL */
	bool cpu_unknown;	     /* it has keyed spans, which belong to no one thread */
};

static inline void tally_add_duration(struct tally *tally, uint64_t begin_ns, uint64_t end_ns)
{
	uint64_t ns = end_ns - begin_ns;

	histogram_add(&tally->histogram, ns, 1);
	if (ns < tally->min_ns || !tally->ended)
		tally->min_ns = ns;
	if (ns > tally->max_ns || !tally->ended) {
		tally->max_ns = ns;
		tally->max_at_ns = begin_ns;
	}
	tally->ended++;
	tally->ended_ns += ns;
	tally->squares += (unsigned __int128)ns * ns;
	tally->last_ns = ns;
	tally->last_at_ns = end_ns;
}

void tally_add_value(struct tally *tally, int64_t value);
/* Into an empty tally, this copies. */
void tally_merge(struct tally *to, const struct tally *from);
bool tally_is_empty(const struct tally *tally);
/* Leaves it empty. */
void tally_deinit(struct tally *tally);

/* These are 0 while no call has ended. The deviation is the population's. */
uint64_t tally_mean(const struct tally *tally);
uint64_t tally_stddev(const struct tally *tally);
uint64_t tally_quantile(const struct tally *tally, double share);
