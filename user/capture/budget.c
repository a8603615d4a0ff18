#include "capture/budget.h"

#include "capture/demand.h"
#include "capture/outlet.h"
#include "capture/tiers.h"
#include "capture/units.h"
#include "capture/windows.h"
#include "capture/work.h"
#include "model/error.h"
#include "model/units.h"

/* We aim a little under the budget, which leaves room for the burst that a bucket allows. */
#define AIM 0.9
#define BURST_NS (200.0 * NS_PER_MS)
#define WINDOW_BURST_NS (1.0 * NS_PER_MS)
/* After a demotion, what the remaining units may overspend before the next. */
#define GRACE_NS (1.0 * NS_PER_MS)
/* A unit this many times cheaper than the dearest is judged again once that is gone. */
#define BYSTANDER_RATIO 32
/* Arming this many takes 20 ms, in which we cannot react to those that are hot. */
#define MAX_WINDOW_SITES 1024
#define SWAMPED 0.5
/* Changing a site interrupts a running thread and empties its TLB: the price of so many steps. */
#define STEPS_A_CHANGE 2
#define MAX_CHANGE_NS (10 * NS_PER_MS)
#define LOAD_MEMORY_NS (500.0 * NS_PER_MS)

struct budget {
	struct windows windows;
	guint admitted;
	uint64_t round; /* of blame */
	uint64_t blamed_since, last_pressed_at;
	uint64_t worst_blame_ns; /* of one thread */
	uint64_t change_ns;	 /* the cost of arming, not yet charged */
	double control_debt_ns;	 /* see spares_control() */
	uint64_t control_blamed_at;
	bool exhausted, swamped;
};

struct budget *budget_create(void)
{
	struct budget *budget = g_new0(struct budget, 1);

	windows_init(&budget->windows);
	return budget;
}

void budget_destroy(struct budget *budget)
{
	windows_deinit(&budget->windows);
	g_free(budget);
}

size_t budget_waiting(const struct budget *budget)
{
	return budget->windows.waiting.length +
	       (budget->windows.trial ? budget->windows.open->len : 0);
}

size_t budget_unwatched(const struct budget *budget)
{
	size_t count = budget_waiting(budget);

	for (const GList *item = budget->windows.sampled.head; item; item = item->next) {
		const struct unit_live *live = ((const struct unit *)item->data)->live;

		count += !live->calls && !live->observed_ns;
	}
	return count;
}

bool budget_swamped(const struct budget *budget)
{
	return budget->swamped;
}

void budget_admit(struct capture *capture)
{
	struct budget *budget = capture->budget;
	const GPtrArray *units = capture->plan.units;
	guint first = budget->admitted;

	for (guint i = 0; i < units->len; i++) {
		struct unit *unit = units->pdata[i];

		if (i >= first)
			unit_adopt(capture, unit);
		else if (!unit->module)
			unit_sync(capture, unit);
	}
	budget->admitted = units->len;
	/* A process that we hold cannot be stalled, and would show nothing in a trial. */
	bool ramp = capture->options.max_overhead > 0 && !capture->options.launch &&
		    capture->functions > NARROW_SELECTION;

	for (guint i = first; i < units->len; i++) {
		struct unit *unit = units->pdata[i];

		if (!ramp || unit->kind != UNIT_FUNCTION || unit->never_sampled) {
			unit_watch(capture, unit, true);
			continue;
		}
		if (unit->openers->len + unit->closers->len > MAX_WINDOW_SITES) {
			unit_refuse(
				capture, unit,
				"it has too many copies or exits to be sampled; select it alone");
			continue;
		}
		/* Later, hundreds may turn hot while we are busy with this. */
		if (unit->knows_caller)
			tiers_prepare(capture, unit);
		outlet_unit_event(capture, unit, EVENT_PAUSE);
		unit->live->paused_at = MAX(capture->position, 1);
		g_queue_push_tail(&budget->windows.waiting, unit);
	}
}

static double steady_rate(const struct capture *capture)
{
	const struct windows *windows = &capture->budget->windows;
	bool shared = windows->sampled.length || windows->open->len;

	return capture->options.max_overhead * (shared ? windows_steady_share(windows) : AIM);
}

static void add_blame(struct capture *capture, struct thread *thread)
{
	struct budget *budget = capture->budget;

	if (thread->blame_round != budget->round)
		thread->blame_ns = 0;
	thread->blame_round = budget->round;
	thread->blame_ns += thread->step_steady_ns;
	budget->worst_blame_ns = MAX(budget->worst_blame_ns, thread->blame_ns);
}

static void charge_buckets(struct capture *capture, struct thread *thread)
{
	struct budget *budget = capture->budget;
	double rate = capture->options.max_overhead * AIM;
	double full = capture->options.max_overhead * BURST_NS;
	double elapsed = (double)(capture->position - thread->credit_at);

	thread->credit_at = capture->position;
	thread->credit_ns = MIN(thread->credit_ns + rate * elapsed, WINDOW_BURST_NS) -
			    (double)(thread->step_ns + budget->change_ns);
	thread->steady_credit_ns =
		MIN(full, MIN(thread->steady_credit_ns + steady_rate(capture) * elapsed,
			      full + GRACE_NS) -
				  (double)thread->step_steady_ns);
	if (thread->credit_ns < 0)
		budget->windows.due =
			MAX(budget->windows.due,
			    capture->position + (uint64_t)(-thread->credit_ns / rate));
	if (thread->pressed)
		add_blame(capture, thread);
	if (thread->pressed && thread->steady_credit_ns < 0) {
		budget->exhausted = true;
		thread->steady_credit_ns = MIN(GRACE_NS, full / 2);
	}
	thread->pressed = thread->steady_credit_ns < full;
	if (thread->pressed)
		budget->last_pressed_at = capture->position;
}

static void charge_thread(struct capture *capture, struct thread *thread)
{
	struct outlet *outlet = &capture->outlet;

	if (capture->options.max_overhead > 0)
		charge_buckets(capture, thread);
	capture->budget->windows.cost_ns += thread->step_ns;
	if (outlet->started)
		thread->cost_ns += thread->step_ns + capture->budget->change_ns;
	outlet->greatest_cost_ns = MAX(outlet->greatest_cost_ns, thread->cost_ns);
	thread->step_ns = thread->step_steady_ns = 0;
}

void budget_thread_ends(struct capture *capture, struct thread *thread)
{
	if (!thread->step_ns)
		return;
	g_ptr_array_remove_fast(capture->active, thread);
	charge_thread(capture, thread);
}

static void new_blame_round(struct capture *capture)
{
	struct budget *budget = capture->budget;

	for (guint i = 0; i < capture->blamed->len; i++)
		((struct site *)capture->blamed->pdata[i])->live->blame_ns = 0;
	g_ptr_array_set_size(capture->blamed, 0);
	budget->round++;
	budget->worst_blame_ns = 0;
	budget->blamed_since = capture->position;
	budget->exhausted = false;
}

void budget_charge(struct capture *capture, uint64_t elapsed_ns)
{
	struct budget *budget = capture->budget;
	struct windows *windows = &budget->windows;
	double sum = 0, squares = 0, steadiest = 0, elapsed = (double)elapsed_ns;
	bool was_pressed = budget->last_pressed_at + elapsed_ns >= capture->position;

	for (guint i = 0; i < capture->active->len; i++) {
		struct thread *thread = capture->active->pdata[i];

		sum += (double)thread->step_ns;
		squares += (double)thread->step_ns * (double)thread->step_ns;
		steadiest = MAX(steadiest, (double)thread->step_steady_ns);
		charge_thread(capture, thread);
	}
	if (capture->active->len)
		budget->change_ns = 0;
	g_ptr_array_set_size(capture->active, 0);
	/* What the thread behind an average hit lost. Prices are estimates, and cannot take all. */
	uint64_t stolen = (uint64_t)(sum > 0 ? MIN(squares / sum, 0.99 * elapsed) : 0);

	windows->stolen_ns += stolen;
	if (elapsed_ns)
		budget->swamped =
			capture->options.max_overhead > 0 && steadiest > SWAMPED * elapsed;
	work_charge(capture, (uint64_t)sum, stolen);
	windows->steady_load =
		(windows->steady_load * LOAD_MEMORY_NS + steadiest) / (LOAD_MEMORY_NS + elapsed);
	if (!budget->exhausted &&
	    (!budget->worst_blame_ns ||
	     (!was_pressed && (double)(capture->position - budget->last_pressed_at) > BURST_NS)))
		new_blame_round(capture);
}

void budget_charge_sites(struct capture *capture, size_t sites)
{
	double price_ns = STEPS_A_CHANGE * capture->plan.options.prices.stepped_ns *
			  work_busy_share(capture->work);

	if (capture->outlet.started)
		capture->budget->change_ns =
			MIN(capture->budget->change_ns + (uint64_t)((double)sites * price_ns),
			    MAX_CHANGE_NS);
}

static int compare_blame(const void *left, const void *right)
{
	const struct unit *a = *(struct unit *const *)left, *b = *(struct unit *const *)right;

	if (a->never_sampled != b->never_sampled)
		return a->never_sampled ? 1 : -1;
	return (a->live->blame < b->live->blame) - (a->live->blame > b->live->blame);
}

/* The always-on units with blame, the first to be demoted first. */
static GPtrArray *blamed_units(const struct capture *capture, double *total)
{
	GPtrArray *units = g_ptr_array_new();

	for (guint i = 0; i < capture->blamed->len; i++) {
		const struct site_live *site = ((struct site *)capture->blamed->pdata[i])->live;

		for (guint j = 0; j < site->holders->len; j++) {
			struct unit *unit = site->holders->pdata[j];

			if (!unit->live->steady || unit->kind == UNIT_LOADER)
				continue;
			if (unit->live->blame == 0)
				g_ptr_array_add(units, unit);
			unit->live->blame += (double)site->blame_ns / site->steady;
		}
		*total += (double)site->blame_ns;
	}
	g_ptr_array_sort(units, compare_blame);
	return units;
}

static void demote(struct capture *capture, struct unit *unit, double load)
{
	if (unit->never_sampled) {
		double needed = budget_for_load(load);

		engine_fail(
			capture,
			g_error_new(
				SPENT_ERROR, ERROR_LIMIT,
				"watching every call of %s takes more than the budget of %s\n"
				"  it needs --max-overhead %s",
				unit_name(unit), format_percent(capture->options.max_overhead).text,
				needed < 1 ? format_percent(
						     MAX(needed, 2 * capture->options.max_overhead))
						     .text
					   : "off"));
	} else if (unit->kind == UNIT_CONTROL) {
		unit_pause(capture, unit);
		outlet_advise(
			capture,
			"Exceptions, long jumps or stack switches were too frequent for the "
			"budget. Calls that they ended after %s are unmeasured, and may nest "
			"wrongly.",
			format_duration(outlet_time(&capture->outlet, capture->position)).text);
	} else {
		windows_add(capture, &capture->budget->windows, unit, load);
	}
}

/* Its probes keep all other calls right and never come back, so a burst is not reason enough. */
static bool spares_control(struct capture *capture, double blame_ns)
{
	struct budget *budget = capture->budget;
	double paid_ns =
		steady_rate(capture) * (double)(capture->position - budget->control_blamed_at);

	budget->control_blamed_at = capture->position;
	budget->control_debt_ns = MAX(budget->control_debt_ns - paid_ns, 0) + blame_ns;
	return budget->control_debt_ns < 2 * capture->options.max_overhead * BURST_NS;
}

/* Demotes the dearest units, until those that remain would have fitted. */
static void squeeze(struct capture *capture)
{
	struct budget *budget = capture->budget;
	double total = 0, worst = (double)MAX(budget->worst_blame_ns, 1);
	double period = (double)(capture->position - budget->blamed_since);
	double net = load_net_ns(period, worst);
	double allowed =
		capture->options.max_overhead * windows_steady_share(&budget->windows) * AIM * net +
		MIN(GRACE_NS / 20, capture->options.max_overhead * BURST_NS / 4);
	g_autoptr(GPtrArray) units = blamed_units(capture, &total);
	/* Blame is of all threads. The worst one may also pay for what no unit is blamed for. */
	double own = MIN(total, worst), dearest = 0;
	double excess = total - total * MAX(allowed - (worst - own), allowed / 4) / MAX(own, 1);

	for (guint i = 0; i < units->len; i++) {
		struct unit *unit = units->pdata[i];
		double blame_ns = unit->live->blame / total * own;

		dearest = MAX(dearest, unit->live->blame);
		if (excess > 0 && !demand_relieve(capture, unit) &&
		    unit->live->blame * BYSTANDER_RATIO >= dearest &&
		    !(unit->kind == UNIT_CONTROL && spares_control(capture, blame_ns)))
			demote(capture, unit, blame_ns / net);
		excess -= unit->live->blame;
		unit->live->blame = 0;
	}
	budget->windows.steady_load = MIN(budget->windows.steady_load, allowed / net);
	new_blame_round(capture);
}

uint64_t budget_step(struct capture *capture)
{
	if (capture->options.max_overhead == 0)
		return NEVER;
	if (capture->budget->exhausted)
		squeeze(capture);
	return windows_step(capture, &capture->budget->windows);
}
