#include "analysis/tally.h"

#include <glib.h>
#include <math.h>

void moments_add(struct moments *moments, int64_t value)
{
	moments_merge(
		moments,
		&(struct moments){
			.sum = value, .mean = value, .count = 1, .min = value, .max = value });
}

/* Chan's update, which stays accurate where the values are large and close together. */
void moments_merge(struct moments *to, const struct moments *from)
{
	if (!from->count)
		return;
	if (!to->count) {
		*to = *from;
		return;
	}
	long double distance = from->mean - to->mean;
	long double share = from->count / ((long double)to->count + from->count);

	to->squares += from->squares + distance * distance * to->count * share;
	to->mean += distance * share;
	to->sum += from->sum;
	to->count += from->count;
	to->min = MIN(to->min, from->min);
	to->max = MAX(to->max, from->max);
}

double moments_stddev(const struct moments *moments)
{
	return moments->count ? (double)sqrtl(moments->squares / moments->count) : 0;
}

static struct moments *values_of(struct tally *tally)
{
	if (!tally->values)
		tally->values = g_new0(struct moments, 1);
	return tally->values;
}

void tally_add_value(struct tally *tally, int64_t value)
{
	tally->calls++;
	moments_add(values_of(tally), value);
}

static void merge_durations(struct tally *to, const struct tally *from)
{
	if (!to->ended || from->min_ns < to->min_ns)
		to->min_ns = from->min_ns;
	if (!to->ended || from->max_ns > to->max_ns) {
		to->max_ns = from->max_ns;
		to->max_at_ns = from->max_at_ns;
	}
	if (!to->ended || from->last_at_ns >= to->last_at_ns) {
		to->last_ns = from->last_ns;
		to->last_at_ns = from->last_at_ns;
	}
	to->ended += from->ended;
	to->ended_ns += from->ended_ns;
	to->squares += from->squares;
	histogram_merge(&to->histogram, &from->histogram);
}

void tally_merge(struct tally *to, const struct tally *from)
{
	to->calls += from->calls;
	to->inclusive = times_plus(to->inclusive, from->inclusive);
	to->exclusive = times_plus(to->exclusive, from->exclusive);
	to->open += from->open;
	to->unwound += from->unwound;
	to->unmeasured += from->unmeasured;
	to->open_net_ns += from->open_net_ns;
	to->unmatched += from->unmatched;
	to->crossed += from->crossed;
	to->cpu_unknown |= from->cpu_unknown;
	if (from->ended)
		merge_durations(to, from);
	if (from->values)
		moments_merge(values_of(to), from->values);
}

bool tally_is_empty(const struct tally *tally)
{
	return !tally->calls && !tally->ended && !tally->inclusive.wall_ns &&
	       !tally->exclusive.wall_ns && !tally->unmatched;
}

void tally_deinit(struct tally *tally)
{
	histogram_deinit(&tally->histogram);
	g_free(tally->values);
	*tally = (struct tally){ 0 };
}

uint64_t tally_mean(const struct tally *tally)
{
	return tally->ended ? whole((long double)tally->ended_ns / tally->ended) : 0;
}

uint64_t tally_stddev(const struct tally *tally)
{
	if (!tally->ended)
		return 0;
	/* The large terms cancel in integers, so nothing is lost to rounding. */
	uint64_t mean = tally->ended_ns / tally->ended, rest = tally->ended_ns % tally->ended;
	unsigned __int128 explained = mean * ((unsigned __int128)tally->ended_ns + rest);
	long double squares = tally->squares > explained ? tally->squares - explained : 0;

	squares -= (long double)rest * rest / tally->ended;
	return whole(sqrtl(fmaxl(squares, 0) / tally->ended));
}

uint64_t tally_quantile(const struct tally *tally, double share)
{
	uint64_t ns = histogram_quantile(&tally->histogram, share);

	return CLAMP(ns, tally->min_ns, tally->max_ns);
}
