/*
 * A gap is filled at the rate of the windows after it: the window before it may have ended because
 * of a burst. Rates are per net time, since the target runs slower while it is watched. The net
 * length of a short window is a small difference of large numbers, so such windows are pooled,
 * unless they were paced.
 */
#include "analysis/sampler.h"

#include <glib.h>

#include "analysis/tally.h"

#define ENOUGH_NET_NS 1e6
/* Overestimated probe costs must not make a window's net length vanish. */
#define LEAST_NET_SHARE 1e-3

static struct evidence combined(struct evidence a, struct evidence b)
{
	if (b.clock == WINDOW_PACED || (a.clock == WINDOW_PACED && b.clock == WINDOW_GUESSED))
		return b.clock == WINDOW_PACED ? b : a;
	return (struct evidence){ a.calls + b.calls, a.wall_ns + b.wall_ns, a.net_ns + b.net_ns,
				  MAX(a.clock, b.clock) };
}

static double rate(struct evidence evidence)
{
	double net_ns = MAX(evidence.net_ns, evidence.wall_ns * LEAST_NET_SHARE);

	return net_ns > 0 ? evidence.calls / net_ns : 0;
}

static void fill(struct sampler *sampler, double gap_ns, struct evidence evidence)
{
	double calls = gap_ns * rate(evidence);

	sampler->unseen += calls;
	sampler->guessed += evidence.clock == WINDOW_GUESSED ? calls : 0;
}

static void settle(struct sampler *sampler)
{
	if (sampler->pool.wall_ns <= 0)
		return;
	fill(sampler, sampler->pool_gap_ns, sampler->pool);
	sampler->previous = sampler->pool;
	sampler->previous_follows_gap = sampler->pool_gap_ns > 0;
	sampler->pool = (struct evidence){ 0 };
	sampler->pool_gap_ns = 0;
}

/* This waits for the next WATCH, because a window's last calls may arrive after its PAUSE. */
static void close_window(struct sampler *sampler)
{
	sampler->window.calls = (double)sampler->calls;
	sampler->seen += sampler->window.calls;
	if (sampler->window.net_ns >= ENOUGH_NET_NS && sampler->pool.net_ns > 0)
		settle(sampler);
	sampler->pool = combined(sampler->pool, sampler->window);
	sampler->pool_gap_ns += sampler->gap_ns;
	if (sampler->pool.net_ns >= ENOUGH_NET_NS || sampler->pool_gap_ns <= 0 ||
	    sampler->pool.clock == WINDOW_PACED)
		settle(sampler);
	sampler->window = (struct evidence){ 0 };
	sampler->calls = 0;
	sampler->gap_ns = 0;
}

void sampler_switch(struct sampler *sampler, bool paused, struct moment now, uint64_t from_ns,
		    uint64_t to_ns)
{
	if (paused == sampler->paused)
		return;
	uint64_t length = less(now.time_ns, sampler->since_ns);
	uint64_t inside = less(MIN(now.time_ns, to_ns), MAX(sampler->since_ns, from_ns));
	double stolen = (double)less(now.stolen_ns, sampler->since_stolen_ns);
	double net_ns = length ? (double)inside * (1 - stolen / (double)length) : 0;

	if (paused) {
		sampler->window = (struct evidence){ .wall_ns = (double)inside, .net_ns = net_ns };
		sampler->window_share = length ? (double)inside / (double)length : 0;
	} else {
		close_window(sampler);
		sampler->gap_ns = MAX(net_ns, 0);
		sampler->paused_ns += inside;
		sampler->watched_at_ns = now.time_ns;
	}
	sampler->paused = paused;
	sampler->since_ns = MAX(now.time_ns, sampler->since_ns);
	sampler->since_stolen_ns = now.stolen_ns;
}

void sampler_correct(struct sampler *sampler, uint64_t net_ns, enum window_clock clock)
{
	if (!sampler->paused || sampler->window_share == 0)
		return;
	sampler->window.net_ns = (double)net_ns * sampler->window_share;
	sampler->window.clock = clock;
}

void sampler_restart(struct sampler *sampler, struct moment now)
{
	*sampler = (struct sampler){
		.paused = sampler->paused,
		.since_ns = now.time_ns,
		.since_stolen_ns = now.stolen_ns,
		.watched_at_ns = sampler->watched_at_ns,
	};
}

struct sampling sampler_result(struct sampler sampler, struct moment now, uint64_t from_ns,
			       uint64_t to_ns)
{
	struct sampling result = { .coverage = 1, .factor = 1, .schedule = sampler.watched_at_ns };

	sampler_switch(&sampler, true, now, from_ns, to_ns);
	sampler_switch(&sampler, false, now, from_ns, to_ns);
	if (!sampler.paused_ns)
		return result;

	struct evidence last = sampler.pool;

	if (sampler.previous_follows_gap || last.wall_ns <= 0)
		last = combined(sampler.previous, last);
	fill(&sampler, sampler.pool_gap_ns + sampler.gap_ns, last);
	uint64_t length = MAX(less(MIN(now.time_ns, to_ns), from_ns), sampler.paused_ns);

	result.coverage = 1 - (double)sampler.paused_ns / (double)length;
	/* The stretch before the first pause is no window: it ended because it was too dear. */
	result.rough = sampler.guessed > (sampler.seen + sampler.unseen) / 4 ||
		       (!result.schedule && sampler.seen > 0);
	if (sampler.seen > 0)
		result.factor += sampler.unseen / sampler.seen;
	return result;
}
