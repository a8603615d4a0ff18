/*
 * Estimates divide what a window saw by its length less the probes' cost, so an error in the
 * prices grows with that cost. Hence small groups, whose probes together slow the target
 * moderately. A window's length is fixed before it opens, so that it does not favour busy moments.
 */
#include "capture/windows.h"

#include "capture/outlet.h"
#include "capture/units.h"
#include "capture/work.h"
#include "model/units.h"

#define GROUP_LOAD 0.5
#define GROUP_UNITS 256
#define WINDOW_COST_NS 1200000.0
#define LEAST_NET_SHARE 0.1
#define SHORTEST_NS 500000.0
#define LONGEST_NS (100.0 * NS_PER_MS)
/* A window that costs this much more than foreseen closes early. */
#define OVERRUN_NS (3 * NS_PER_MS)
#define PATIENCE_NS (10 * NS_PER_MS)
#define TRIAL_NS (3 * NS_PER_MS)
#define FIRST_TRIAL_UNITS 256
#define MOST_TRIAL_UNITS 8192
#define PROMOTION_NS (50 * NS_PER_MS)
/* A burst may end before its debt is paid, so a few windows follow it sooner, on credit. */
#define FIRST_LOAN_NS (8 * NS_PER_MS)
#define LAST_LOAN_NS (64 * NS_PER_MS)

void windows_init(struct windows *windows)
{
	*windows = (struct windows){
		.open = g_ptr_array_new(),
		.random = g_rand_new(),
		.trial_units = FIRST_TRIAL_UNITS,
		.loan_at = NEVER,
	};
}

void windows_deinit(struct windows *windows)
{
	g_queue_clear(&windows->waiting);
	g_queue_clear(&windows->sampled);
	g_ptr_array_unref(windows->open);
	g_rand_free(windows->random);
}

double budget_for_load(double load)
{
	return MIN(1.0, load / (1 + load) / STEADY_SHARE);
}

static void set_load(struct capture *capture, struct unit *unit, double load)
{
	double needed = MAX(budget_for_load(load), capture->options.max_overhead);
	bool first = unit->region.exact_overhead == 0;

	unit->live->load = load;
	unit->region.exact_overhead = MAX(unit->region.exact_overhead, needed);
	if (first)
		outlet_update(capture, unit);
}

void windows_add(struct capture *capture, struct windows *windows, struct unit *unit, double load)
{
	unit_pause(capture, unit);
	set_load(capture, unit, load);
	unit->live->observed_ns = 0;
	g_queue_push_head(&windows->sampled, unit);
	if (windows->due > capture->position && windows->sampled.length <= NARROW_SELECTION) {
		windows->loan_gap_ns = FIRST_LOAN_NS;
		windows->loan_at = capture->position + FIRST_LOAN_NS;
	}
}

static void take_trial(struct windows *windows)
{
	while (windows->waiting.length && windows->open->len < windows->trial_units)
		g_ptr_array_add(windows->open, g_queue_pop_head(&windows->waiting));
	windows->length_ns = TRIAL_NS;
}

static void take_group(struct windows *windows)
{
	double load = 0;

	while (windows->sampled.length && windows->open->len < GROUP_UNITS) {
		struct unit *unit = g_queue_peek_head(&windows->sampled);

		if (windows->open->len && load + unit->live->load > GROUP_LOAD)
			break;
		load += unit->live->load;
		g_ptr_array_add(windows->open, g_queue_pop_head(&windows->sampled));
	}
	double length = WINDOW_COST_NS * (1 + load) / MAX(load, 1e-9);

	windows->length_ns = (uint64_t)(CLAMP(length, SHORTEST_NS, LONGEST_NS) *
					g_rand_double_range(windows->random, 0.8, 1.2));
}

/*
 * A few hot functions take nearly all of the target's time for as long as a trial's probes are in,
 * and most of that is spent arming and disarming. So it has only entries, and makes no events.
 */
static void hold_entries(struct capture *capture, struct unit *unit)
{
	for (guint i = 0; unit->live->state == UNIT_OFF && i < unit->openers->len; i++)
		unit_hold(capture, unit, unit->openers->pdata[i]);
}

static void begin_trial(struct capture *capture, const struct windows *windows)
{
	engine_catch_up(capture);
	for (guint i = 0; i < windows->open->len; i++)
		unit_reset_window_cost(windows->open->pdata[i]);
}

/* Entries that stayed would be relinked first, with the hot ones firing meanwhile. */
static void end_trial(struct capture *capture, const struct windows *windows)
{
	if ((double)(windows->stolen_ns - windows->stolen_before) < WINDOW_COST_NS / 4)
		return;
	for (guint i = 0; i < windows->open->len; i++)
		unit_sync(capture, windows->open->pdata[i]);
	engine_settle(capture);
}

static void open_window(struct capture *capture, struct windows *windows)
{
	work_start(capture);
	windows->trial = windows->waiting.length > 0;
	if (windows->trial)
		take_trial(windows);
	else
		take_group(windows);
	for (guint i = 0; i < windows->open->len; i++) {
		if (windows->trial)
			hold_entries(capture, windows->open->pdata[i]);
		else
			unit_watch(capture, windows->open->pdata[i], false);
	}
	units_step(capture);
	engine_settle(capture);
	if (windows->trial)
		begin_trial(capture, windows);
	windows->cpu_before = work_cpu_ns(capture);
	windows->opened_at = capture->position;
	windows->stolen_before = windows->stolen_ns;
	windows->cost_before = windows->cost_ns;
}

static int compare_loads(const void *left, const void *right)
{
	double a = (*(struct unit *const *)left)->live->load,
	       b = (*(struct unit *const *)right)->live->load;

	return (a > b) - (a < b);
}

/* A unit's load is its cost to one thread, for each unit of the time that was left to it. */
static void measure_loads(struct capture *capture, struct windows *windows)
{
	double stolen = (double)(windows->stolen_ns - windows->stolen_before);
	uint64_t ran_ns = MAX(windows->length_ns, work_cpu_ns(capture) - windows->cpu_before);
	double length = (double)MAX(MIN(capture->position - windows->opened_at, ran_ns), 1);
	double net = MAX(length - stolen, LEAST_NET_SHARE * length);
	double per_thread = stolen / (double)MAX(windows->cost_ns - windows->cost_before, 1);

	for (guint i = 0; i < windows->open->len; i++) {
		struct unit *unit = windows->open->pdata[i];
		struct unit_live *live = unit->live;
		double load = unit_window_cost(unit) * per_thread / net;

		if (windows->trial)
			live->load = unit->closers->len ? 2 * load : load;
		else
			live->load = MAX((live->load + 3 * load) / 4, live->load / 8);
		live->observed_ns += windows->trial ? 0 : (uint64_t)net;
	}
}

static void close_window(struct capture *capture, struct windows *windows)
{
	double room = capture->options.max_overhead * STEADY_SHARE * (windows->trial ? 1 : 0.8);
	guint sampled = windows->sampled.length;

	measure_loads(capture, windows);
	if (windows->trial)
		end_trial(capture, windows);
	g_ptr_array_sort(windows->open, compare_loads);
	for (guint i = 0; i < windows->open->len; i++) {
		struct unit *unit = windows->open->pdata[i];
		struct unit_live *live = unit->live;

		if ((windows->trial || live->observed_ns >= PROMOTION_NS) &&
		    (live->load == 0 || windows->steady_load + live->load <= room)) {
			windows->steady_load += live->load;
			unit_watch(capture, unit, true);
		} else if (live->state != UNIT_REFUSED) {
			/* Reshuffled a little, so that groups differ from round to round. */
			int back = g_rand_int_range(windows->random, 0,
						    (int)windows->sampled.length / 4 + 1);

			unit_pause(capture, unit);
			unit_sync(capture, unit);
			set_load(capture, unit, live->load);
			g_queue_push_nth(&windows->sampled, unit,
					 (int)windows->sampled.length - back);
		}
	}
	if (windows->trial && windows->sampled.length == sampled)
		windows->trial_units = MIN(2 * windows->trial_units, MOST_TRIAL_UNITS);
	g_ptr_array_set_size(windows->open, 0);
}

static void spend_loan(const struct capture *capture, struct windows *windows)
{
	windows->loan_gap_ns *= 2;
	windows->loan_at = windows->loan_at == NEVER || windows->loan_gap_ns > LAST_LOAN_NS
				   ? NEVER
				   : capture->position + windows->loan_gap_ns;
}

/* A window in which the target has hardly run is kept open a little longer. */
static bool awaits_target(struct capture *capture, const struct windows *windows)
{
	uint64_t end = windows->opened_at + windows->length_ns;

	return capture->position >= end && capture->position < end + PATIENCE_NS &&
	       work_cpu_ns(capture) - windows->cpu_before < MIN(windows->length_ns / 2, NS_PER_MS);
}

uint64_t windows_step(struct capture *capture, struct windows *windows)
{
	if (windows->open->len) {
		uint64_t end = windows->opened_at + windows->length_ns;

		if (capture->position < end &&
		    windows->stolen_ns - windows->stolen_before <
			    OVERRUN_NS +
				    (uint64_t)(windows->steady_load * (double)windows->length_ns))
			return end;
		if (awaits_target(capture, windows))
			return capture->position + (uint64_t)SHORTEST_NS / 2;
		engine_catch_up(capture);
		close_window(capture, windows);
		/* Not in the same breath: what it cost is known only after it is disarmed. */
		windows->due =
			MAX(windows->due, capture->position + (windows->trial ? 1 : NS_PER_MS));
	}
	if (!windows->waiting.length && !windows->sampled.length)
		return NEVER;
	uint64_t due = MIN(windows->due, windows->loan_at);

	if (capture->position < due)
		return due;
	spend_loan(capture, windows);
	open_window(capture, windows);
	return windows->opened_at + windows->length_ns;
}
