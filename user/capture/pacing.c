#include "capture/pacing.h"

/* Long segments are seldom whole, so a rate from few of the calls would be too low. */
#define LEAST_WHOLE_SHARE 0.3

static int compare_calls(const void *left, const void *right)
{
	const struct logged_call *a = left, *b = right;

	if (a->thread != b->thread)
		return a->thread > b->thread ? 1 : -1;
	return (a->place > b->place) - (a->place < b->place);
}

void pacing_sort(GArray *log)
{
	g_array_sort(log, compare_calls);
}

/* Counts each pacer's whole segments, and the calls of `pace` in them. Returns all its calls. */
static uint32_t count_segments(const GArray *log, const struct pace *pace)
{
	const struct logged_call *opening = NULL;
	uint32_t calls = 0, calls_before = 0;

	for (guint i = 0; i < log->len; i++) {
		const struct logged_call *call = &g_array_index(log, struct logged_call, i);

		if (call->place >= pace->until)
			continue;
		calls += call->pace == pace;
		if (call->pace->until <= pace->until || call->pace->rate == 0)
			continue;
		if (opening && opening->thread == call->thread) {
			opening->pace->segments++;
			opening->pace->found += calls - calls_before;
		}
		opening = call;
		calls_before = calls;
	}
	return calls;
}

double pacing_rate(const GArray *log, const struct pace *pace)
{
	uint32_t calls = count_segments(log, pace), found = 0;
	struct pace *best = NULL;
	double rate = 0, greatest = 0;

	for (guint i = 0; i < log->len; i++) {
		struct pace *pacer = g_array_index(log, struct logged_call, i).pace;
		double part = pacer->found ? pacer->rate * pacer->found / pacer->segments : 0;

		best = part > greatest ? pacer : best;
		greatest = MAX(greatest, part);
		rate += part;
		found += pacer->found;
		pacer->segments = pacer->found = 0;
	}
	if (!best || found < LEAST_WHOLE_SHARE * calls)
		return 0;
	best->paced = true;
	return rate;
}
