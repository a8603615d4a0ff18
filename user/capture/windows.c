#include "capture/windows.h"

#include "capture/cascade.h"
#include "capture/demand.h"
#include "capture/outlet.h"
#include "capture/units.h"
#include "capture/work.h"
#include "model/units.h"

#define MANY_SAMPLED 64
#define GROUP_UNITS 256
#define GROUP_COST_NS (16 * UNIT_QUOTA_NS)
#define USUAL_WINDOW_NS (4.0 * NS_PER_MS)
/* A trial closes early once it has cost this much, and late if the target has not run. */
#define OVERRUN_NS (3 * NS_PER_MS)
#define PATIENCE_NS (10 * NS_PER_MS)
#define TRIAL_NS (3 * NS_PER_MS)
#define FIRST_TRIAL_UNITS 256
#define MOST_TRIAL_UNITS 8192
#define MAX_RETRIALS 2
#define FEW_HITS 3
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

/* A few more exact units are not worth poor estimates of very many. */
double windows_steady_share(const struct windows *windows)
{
	return windows->sampled.length > MANY_SAMPLED ? STEADY_SHARE / 2 : STEADY_SHARE;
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
	unit->live->recent_cost_ns = unit->live->recent_net_ns = unit->live->paced_rate = 0;
	g_queue_push_head(&windows->sampled, unit);
	windows->loan_gap_ns = FIRST_LOAN_NS;
	windows->loan_at =
		windows->due > capture->position && windows->sampled.length <= MANY_SAMPLED
			? capture->position + FIRST_LOAN_NS
			: NEVER;
}

static void take_trial(struct windows *windows)
{
	while (windows->waiting.length && windows->open->len < windows->trial_units)
		g_ptr_array_add(windows->open, g_queue_pop_head(&windows->waiting));
}

/* A load from before a unit's first window may be far too low. */
static void take_group(struct windows *windows)
{
	double cost_ns = 0;

	while (windows->sampled.length && windows->open->len < GROUP_UNITS &&
	       cost_ns < GROUP_COST_NS) {
		struct unit *unit = g_queue_pop_head(&windows->sampled);

		cost_ns += CLAMP(unit->live->load * USUAL_WINDOW_NS,
				 unit->live->observed_ns ? 0 : UNIT_QUOTA_NS / 2, UNIT_QUOTA_NS);
		g_ptr_array_add(windows->open, unit);
	}
}

/*
 * A few hot functions take nearly all of the target's time for as long as a trial's probes are in,
 * and most of that is spent arming and disarming. So it has none of their own exits.
 */
static void open_trial(struct capture *capture, struct windows *windows)
{
	take_trial(windows);
	for (guint i = 0; i < windows->open->len; i++) {
		unit_hold_entries(capture, windows->open->pdata[i]);
		demand_hold_trial(capture, windows->open->pdata[i]);
	}
	units_step(capture);
	engine_settle(capture);
	engine_catch_up(capture);
	for (guint i = 0; i < windows->open->len; i++)
		unit_reset_window_cost(windows->open->pdata[i]);
	windows->cpu_before = work_cpu_ns(capture);
	windows->opened_at = capture->position;
	windows->stolen_before = windows->stolen_ns;
	windows->cost_before = windows->cost_ns;
}

static void open_group(struct capture *capture, struct windows *windows)
{
	take_group(windows);
	for (guint i = 0; i < windows->open->len; i++)
		unit_watch(capture, windows->open->pdata[i], false);
	units_step(capture);
	engine_settle(capture);
	cascade_begin(capture, windows->open);
}

static int compare_loads(const void *left, const void *right)
{
	double a = (*(struct unit *const *)left)->live->load,
	       b = (*(struct unit *const *)right)->live->load;

	return (a > b) - (a < b);
}

/* A target that was slowed this much may not have come to them, so they go first, alone. */
static void retry_quiet_units(const struct capture *capture, struct windows *windows)
{
	windows->trial_units = 0;
	for (guint i = windows->open->len; i-- > 0;) {
		const struct unit *unit = windows->open->pdata[i];

		if (sites_window_cost(unit->openers) >
		    FEW_HITS * capture->plan.options.prices.stepped_ns)
			continue;
		g_queue_push_head(&windows->waiting, g_ptr_array_steal_index(windows->open, i));
		windows->trial_units++;
	}
	windows->trial_units = windows->trial_units ? windows->trial_units : FIRST_TRIAL_UNITS;
}

/* A unit's load is its cost to one thread, for each unit of the time that was left to it. */
static void end_trial(struct capture *capture, struct windows *windows)
{
	double stolen = (double)(windows->stolen_ns - windows->stolen_before);
	uint64_t ran_ns = MAX(TRIAL_NS, work_cpu_ns(capture) - windows->cpu_before);
	double length = (double)MAX(MIN(capture->position - windows->opened_at, ran_ns), 1);
	double per_thread = stolen / (double)MAX(windows->cost_ns - windows->cost_before, 1);

	for (guint i = 0; i < windows->open->len; i++) {
		struct unit *unit = windows->open->pdata[i];

		unit->live->load = (unit->closers->len ? 2 : 1) * sites_window_cost(unit->openers) *
				   per_thread / load_net_ns(length, stolen);
	}
	if (work_cpu_ns(capture) - windows->cpu_before < NS_PER_MS)
		windows->trial_units = MIN(2 * windows->trial_units, MOST_TRIAL_UNITS);
	else
		windows->trial_units =
			stolen < LEAST_WINDOW_NS / 4 ? 2 * FIRST_TRIAL_UNITS : FIRST_TRIAL_UNITS;
	if (stolen < LEAST_WINDOW_NS / 4)
		return;
	/* Entries that stayed would be relinked first, with the hot ones firing meanwhile. */
	for (guint i = 0; i < windows->open->len; i++)
		unit_sync(capture, windows->open->pdata[i]);
	engine_settle(capture);
	if (stolen > length / 2 && windows->retrials++ < MAX_RETRIALS)
		retry_quiet_units(capture, windows);
	else
		windows->retrials = 0;
}

/* Reshuffled a little, so that groups differ. One that paced others may be needed again at once. */
static void requeue(struct capture *capture, struct windows *windows, struct unit *unit)
{
	int length = (int)windows->sampled.length;
	bool pacer = !windows->trial && unit->live->pace.paced && unit->live->load < 1;

	unit_sync(capture, unit);
	set_load(capture, unit, unit->live->load);
	g_queue_push_nth(&windows->sampled, unit,
			 pacer ? 0 : length - g_rand_int_range(windows->random, 0, length / 2 + 1));
}

static void close_window(struct capture *capture, struct windows *windows)
{
	double room = capture->options.max_overhead * windows_steady_share(windows) *
		      (windows->trial ? 1 : 0.8);

	engine_catch_up(capture);
	if (windows->trial)
		end_trial(capture, windows);
	else
		cascade_end(capture);
	g_ptr_array_sort(windows->open, compare_loads);
	for (guint i = 0; i < windows->open->len; i++) {
		struct unit *unit = windows->open->pdata[i];
		struct unit_live *live = unit->live;

		if ((windows->trial || live->observed_ns >= PROMOTION_NS) &&
		    (live->load == 0 || windows->steady_load + live->load <= room)) {
			windows->steady_load += live->load;
			if (windows->trial)
				demand_after_trial(capture, unit);
			unit_watch(capture, unit, true);
		} else if (live->state != UNIT_REFUSED) {
			requeue(capture, windows, unit);
		}
	}
	g_ptr_array_set_size(windows->open, 0);
}

static void spend_loan(const struct capture *capture, struct windows *windows)
{
	windows->loan_gap_ns *= 2;
	windows->loan_at = windows->loan_at == NEVER || windows->loan_gap_ns > LAST_LOAN_NS
				   ? NEVER
				   : capture->position + windows->loan_gap_ns;
}

/* When to look at the trial again, or 0 once it should end. */
static uint64_t trial_step(struct capture *capture, const struct windows *windows)
{
	uint64_t end = windows->opened_at + TRIAL_NS;

	if (capture->position < end)
		return windows->stolen_ns - windows->stolen_before < OVERRUN_NS ? end : 0;
	return capture->position < end + PATIENCE_NS &&
			       work_cpu_ns(capture) - windows->cpu_before < NS_PER_MS
		       ? capture->position + NS_PER_MS / 4
		       : 0;
}

uint64_t windows_step(struct capture *capture, struct windows *windows)
{
	if (windows->open->len) {
		uint64_t next =
			windows->trial ? trial_step(capture, windows) : cascade_step(capture);

		if (next)
			return next;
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
	work_start(capture);
	windows->trial = windows->waiting.length > 0;
	if (windows->trial)
		open_trial(capture, windows);
	else
		open_group(capture, windows);
	return capture->position + NS_PER_MS / 2;
}
