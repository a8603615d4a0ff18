#include "capture/pacing.h"

/* Long segments are seldom whole, so a rate from few of the calls would be too low. */
#define LEAST_WHOLE_SHARE 0.3
/* Fewer are most often turns of an event loop that has fallen behind. */
#define LEAST_PERIODS 3
#define SWOLLEN 1.5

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

static void note_period(const struct logged_call *call, const struct pace *beat, uint32_t beats)
{
	struct cuts *cuts = &call->pace->cuts;

	if (cuts->thread == call->thread) {
		cuts->periods++;
		cuts->beats += beats - cuts->beats_before;
		cuts->swollen += beat && beats - cuts->beats_before >
						 1 + SWOLLEN * beat->rate / call->pace->rate;
	}
	cuts->thread = call->thread;
	cuts->beats_before = beats;
}

/* Fills in the pacers' cuts. Returns all the calls of `pace`. */
static uint32_t cut(const GArray *log, const struct pace *pace, const struct pace *beat)
{
	const struct logged_call *opening = NULL;
	uint32_t calls = 0, calls_before = 0, beats = 0;

	for (guint i = 0; i < log->len; i++) {
		const struct logged_call *call = &g_array_index(log, struct logged_call, i);

		if (call->place >= pace->until)
			continue;
		calls += call->pace == pace;
		if (call->pace->until <= pace->until || call->pace->rate == 0)
			continue;
		beats += call->pace == beat;
		note_period(call, beat, beats);
		if (opening && opening->thread == call->thread) {
			opening->pace->cuts.segments++;
			opening->pace->cuts.found += calls - calls_before;
		}
		opening = call;
		calls_before = calls;
	}
	return calls;
}

/* The part of the rate that lies in this pacer's segments. */
static double part_of(const struct pace *pacer, const struct pace *beat)
{
	const struct cuts *cuts = &pacer->cuts;
	double rate = beat && 2 * cuts->swollen > cuts->periods
			      ? beat->rate * cuts->periods / cuts->beats
			      : pacer->rate;

	return cuts->found && cuts->periods ? rate * cuts->found / cuts->segments : 0;
}

double pacing_rate(const GArray *log, const struct pace *pace, const struct pace *beat)
{
	uint32_t calls = cut(log, pace, beat), found = 0, periods = 0;
	struct pace *best = NULL;
	double rate = 0, greatest = 0;

	for (guint i = 0; i < log->len; i++) {
		struct pace *pacer = g_array_index(log, struct logged_call, i).pace;
		double part = part_of(pacer, beat);

		best = part > greatest ? pacer : best;
		periods = part > greatest ? pacer->cuts.periods : periods;
		greatest = MAX(greatest, part);
		rate += part;
		found += part > 0 ? pacer->cuts.found : 0;
		pacer->cuts = (struct cuts){ 0 };
	}
	if (!best || periods < LEAST_PERIODS || found < LEAST_WHOLE_SHARE * calls)
		return 0;
	best->paced = true;
	return rate;
}
