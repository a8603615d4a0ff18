#include "capture/demand.h"

#include "capture/units.h"
#include "model/units.h"
#include "plan/routes.h"

/* Arming and disarming for one call costs about as much as this many hits. */
#define HITS_A_CALL 15
#define BUDGET_SHARE 0.1
#define FORGIVEN_MISSES 3

static bool is_own(const struct unit *unit, const struct site *site)
{
	for (unsigned i = 0; i < site->role_count; i++)
		if (site->roles[i].unit == unit)
			return true;
	return false;
}

bool demand_needs(const struct unit *unit, const struct site *closer)
{
	return !unit->live->departures || unit->live->demanded || is_own(unit, closer);
}

static bool add_departures(struct plan *plan, struct unit *unit, uint64_t entry, GPtrArray *sites)
{
	struct code_function code;
	bool all = true;

	if (!code_function_init(&code, unit->module->binary, entry, plan_placement(plan),
				&plan->options.traits))
		return false;
	for (guint i = 0; all && i < code.transfers->len; i++) {
		const struct code_transfer *transfer =
			&g_array_index(code.transfers, struct code_transfer, i);

		all = !transfer->tail || transfer->probeable;
		if (all && transfer->tail)
			sites_add(sites,
				  plan_role(plan, unit->module, &transfer->site,
					    (struct role){ .kind = ROLE_DEPART, .unit = unit }));
	}
	code_function_deinit(&code);
	return all;
}

/* Callers that the code shows are tried first, since an exit there loses no call. */
static bool may_move_instead(struct capture *capture, const struct unit *unit)
{
	g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	if (unit->live->exits != EXITS_OWN || !unit->knows_caller || unit->live->unknown_callers)
		return false;
	routes_static_callers(&capture->plan, unit->module, unit, callers);
	return callers->len > 0;
}

static bool is_eligible(const struct unit *unit)
{
	const struct unit_live *live = unit->live;

	return unit->kind == UNIT_FUNCTION && !unit->tap && !unit->escapes && !live->tried_demand &&
	       (live->exits == EXITS_OWN || live->exits == EXITS_PINNED) && unit->openers->len &&
	       !((const struct site *)unit->openers->pdata[0])->go;
}

static bool is_always_on(const struct unit *unit)
{
	return unit->live->state == UNIT_WATCHED && unit->live->steady;
}

static bool suits(struct capture *capture, const struct unit *unit, const struct site *site)
{
	return is_eligible(unit) && is_always_on(unit) &&
	       site->live->hits > HITS_A_CALL * (unit->live->calls + 1) && !is_own(unit, site) &&
	       !may_move_instead(capture, unit);
}

static bool start(struct capture *capture, struct unit *unit)
{
	struct unit_live *live = unit->live;
	g_autoptr(GPtrArray) departures = g_ptr_array_new();

	live->tried_demand = true;
	for (guint i = 0; i < unit->entries->len; i++)
		if (!add_departures(&capture->plan, unit,
				    g_array_index(unit->entries, struct choice_entry, i).address,
				    departures))
			return false;
	live->departures = g_steal_pointer(&departures);
	live->exits = EXITS_PINNED;
	capture->polls_fast = true;
	if (is_always_on(unit))
		demand_call_begins(capture, unit);
	return true;
}

bool demand_review(struct capture *capture, const struct site *site)
{
	const struct site_live *live = site->live;
	double allowed = BUDGET_SHARE * capture->options.max_overhead *
			 (double)(capture->position - MIN(live->armed_at, capture->position));
	bool all = true;

	if (capture->options.max_overhead == 0)
		return false;

	g_autoptr(GPtrArray) holders = g_ptr_array_copy(live->holders, NULL, NULL);

	for (guint i = 0; i < holders->len; i++)
		if (!suits(capture, holders->pdata[i], site))
			return false;
	if ((double)live->hits * site->price_ns < allowed)
		return true;
	for (guint i = 0; i < holders->len; i++)
		all &= start(capture, holders->pdata[i]);
	return all;
}

bool demand_relieve(struct capture *capture, struct unit *unit)
{
	const struct unit_live *live = unit->live;
	double entries_ns = 0;

	for (guint i = 0; unit->kind == UNIT_FUNCTION && i < unit->openers->len; i++) {
		const struct site_live *site = ((struct site *)unit->openers->pdata[i])->live;

		entries_ns += site ? (double)site->blame_ns : 0;
	}
	if (!is_always_on(unit) || entries_ns * HITS_A_CALL > live->blame)
		return false;
	if (live->departures)
		return live->demanded && !live->has_open_calls;
	return is_eligible(unit) && start(capture, unit);
}

static bool is_known_hot(const struct site *site)
{
	return site->live && !site->live->steady && site->live->hits > HITS_A_CALL;
}

void demand_hold_trial(struct capture *capture, struct unit *unit)
{
	for (guint i = 0; is_eligible(unit) && i < unit->closers->len; i++) {
		struct site *site = unit->closers->pdata[i];

		if (!is_own(unit, site) && !is_known_hot(site))
			unit_hold(capture, unit, site);
	}
}

void demand_after_trial(struct capture *capture, struct unit *unit)
{
	for (guint i = 0; is_eligible(unit) && i < unit->closers->len; i++)
		if (!is_own(unit, unit->closers->pdata[i]) && is_known_hot(unit->closers->pdata[i]))
			start(capture, unit);
}

void demand_call_begins(struct capture *capture, struct unit *unit)
{
	if (unit->live->demanded)
		return;
	unit->live->demanded = true;
	g_ptr_array_add(capture->demanded, unit);
	unit_sync(capture, unit);
}

static bool were_armed(const GPtrArray *sites, uint64_t time)
{
	for (guint i = 0; i < sites->len; i++)
		if (((const struct site *)sites->pdata[i])->live->armed_at > time)
			return false;
	return true;
}

bool demand_call_departs(struct capture *capture, struct unit *unit, uint64_t time)
{
	struct unit_live *live = unit->live;

	if (!live->departures || were_armed(unit->closers, time))
		return true;
	if (++live->missed > FORGIVEN_MISSES + live->calls / 4) {
		g_clear_pointer(&live->departures, g_ptr_array_unref);
		live->exits = EXITS_OWN;
		unit_sync(capture, unit);
	}
	return false;
}

void demand_step(struct capture *capture)
{
	GPtrArray *demanded = capture->demanded;

	if (!demanded->len)
		return;
	units_find_open(capture, demanded);
	for (guint i = demanded->len; i-- > 0;) {
		struct unit *unit = demanded->pdata[i];
		struct unit_live *live = unit->live;

		/* Calls that were found in progress are not open until time zero. */
		if (live->departures && (live->has_open_calls || capture->running ||
					 !were_armed(live->departures, capture->position)))
			continue;
		live->demanded = false;
		g_ptr_array_remove_index_fast(demanded, i);
		unit_sync(capture, unit);
	}
}
