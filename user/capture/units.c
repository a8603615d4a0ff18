#include "capture/units.h"

#include "capture/armory.h"
#include "capture/demand.h"
#include "capture/outlet.h"
#include "capture/taps.h"
#include "capture/tiers.h"
#include "model/units.h"

/* Lingering exits may cost this much, and then this share of the budget. */
#define LINGER_ALLOWANCE_NS (2 * NS_PER_MS)
#define LINGER_SHARE 0.5

void unit_adopt(struct capture *capture, struct unit *unit)
{
	unit->live = g_new0(struct unit_live, 1);
	unit->live->region = NO_REGION;
	unit->live->held = g_ptr_array_new();
	capture->functions += unit->kind == UNIT_FUNCTION;
	capture->polls_fast |= unit->escapes;
}

void units_free(struct capture *capture)
{
	for (guint i = 0; i < capture->plan.units->len; i++) {
		struct unit *unit = capture->plan.units->pdata[i];
		struct unit_live *live = unit->live;

		if (!live)
			continue;
		g_ptr_array_unref(live->held);
		g_clear_pointer(&live->departures, g_ptr_array_unref);
		g_clear_pointer(&live->routes, g_ptr_array_unref);
		g_clear_pointer(&live->regions, g_array_unref);
		g_clear_pointer(&live->history, g_array_unref);
		g_clear_pointer(&unit->live, g_free);
	}
}

const char *unit_name(const struct unit *unit)
{
	return unit->tap ? unit->tap->name : unit->region.name;
}

void unit_hold(struct capture *capture, struct unit *unit, struct site *site)
{
	armory_hold(capture->armory, site, unit, unit->live->held_steady);
	g_ptr_array_add(unit->live->held, site);
}

static void hold_all(struct capture *capture, struct unit *unit, const GPtrArray *sites)
{
	for (guint i = 0; i < sites->len; i++)
		unit_hold(capture, unit, sites->pdata[i]);
}

void unit_hold_entries(struct capture *capture, struct unit *unit)
{
	if (unit->live->state == UNIT_OFF)
		hold_all(capture, unit, unit->openers);
}

void unit_sync(struct capture *capture, struct unit *unit)
{
	struct unit_live *live = unit->live;
	bool opens = live->state == UNIT_ARMING || live->state == UNIT_WATCHED;
	bool closes = opens || live->state == UNIT_LINGERING;

	for (guint i = 0; i < live->held->len; i++)
		armory_release(capture->armory, live->held->pdata[i], unit, live->held_steady);
	g_ptr_array_set_size(live->held, 0);
	live->held_steady = live->steady;
	if (opens)
		hold_all(capture, unit, unit->openers);
	for (guint i = 0; closes && live->exits != EXITS_AT_CALLERS && i < unit->closers->len; i++)
		if (demand_needs(unit, unit->closers->pdata[i]))
			unit_hold(capture, unit, unit->closers->pdata[i]);
	if (closes && live->departures)
		hold_all(capture, unit, live->departures);
	tiers_sync(capture, unit, closes);
}

void unit_reset_window_cost(const struct unit *unit)
{
	for (guint i = 0; i < unit->live->held->len; i++)
		((struct site *)unit->live->held->pdata[i])->live->window_ns = 0;
}

double sites_window_cost(const GPtrArray *sites)
{
	double cost = 0;

	for (guint i = 0; i < sites->len; i++) {
		const struct site_live *site = ((struct site *)sites->pdata[i])->live;

		cost += site ? (double)site->window_ns / MAX(site->holders->len, 1) : 0;
	}
	return cost;
}

void unit_watch(struct capture *capture, struct unit *unit, bool steady)
{
	struct unit_live *live = unit->live;

	if (live->state == UNIT_REFUSED)
		return;
	if (live->state == UNIT_LINGERING)
		g_ptr_array_remove_fast(capture->lingering, unit);
	if (live->state == UNIT_OFF || live->state == UNIT_LINGERING) {
		live->state = UNIT_ARMING;
		g_ptr_array_add(capture->switching, unit);
	}
	live->steady = steady;
	unit_sync(capture, unit);
}

void unit_pause(struct capture *capture, struct unit *unit)
{
	struct unit_live *live = unit->live;

	if (live->state != UNIT_WATCHED)
		return;
	outlet_unit_event(capture, unit, EVENT_PAUSE);
	live->state = UNIT_LINGERING;
	live->steady = false;
	live->paused_at = capture->position;
	g_ptr_array_add(capture->lingering, unit);
	unit_sync(capture, unit);
	unit_reset_window_cost(unit);
}

void units_switch(struct capture *capture, const GPtrArray *units)
{
	for (guint i = 0; i < units->len; i++) {
		struct unit *unit = units->pdata[i];

		tiers_switch(capture, unit);
		if (unit->live->state != UNIT_ARMING)
			continue;
		unit->live->state = UNIT_WATCHED;
		unit_reset_window_cost(unit);
		if (unit->live->paused_at)
			outlet_unit_event(capture, unit, EVENT_WATCH);
	}
}

static void each_open_call(struct capture *capture, open_call_fn *visit, void *data)
{
	const struct open_calls *open_calls = &capture->options.open_calls;

	outlet_flush(capture);
	if (capture->outlet.started)
		open_calls->each(open_calls->owner, visit, data);
}

static struct unit *unit_of(const struct capture *capture, uint32_t region)
{
	const GPtrArray *units = capture->outlet.region_units;

	return region < units->len ? units->pdata[region] : NULL;
}

static void mark_open(void *data, uint32_t region, uint64_t begin_ns, uint64_t token)
{
	const struct unit *unit = unit_of(data, region);

	(void)begin_ns;
	(void)token;
	if (unit)
		unit->live->has_open_calls = true;
}

void units_find_open(struct capture *capture, const GPtrArray *units)
{
	for (guint i = 0; i < units->len; i++)
		((struct unit *)units->pdata[i])->live->has_open_calls = false;
	each_open_call(capture, mark_open, capture);
}

struct search {
	const struct capture *capture;
	const struct unit *unit;
	uint64_t token;
	bool found;
};

static void find_token(void *data, uint32_t region, uint64_t begin_ns, uint64_t token)
{
	struct search *search = data;

	(void)begin_ns;
	search->found |= token == search->token &&
			 (!search->unit || search->unit == unit_of(search->capture, region));
}

bool units_await(struct capture *capture, const struct unit *unit, uint64_t token)
{
	struct search search = { .capture = capture, .unit = unit, .token = token };

	each_open_call(capture, find_token, &search);
	return search.found;
}

static void switch_off(struct capture *capture, struct unit *unit, enum unit_state state)
{
	const struct tap_client *taps = capture->options.taps;

	if (unit->live->has_open_calls)
		outlet_unit_event(capture, unit, EVENT_FORGET);
	if (unit->kind == UNIT_TAPS)
		taps->group_dropped(taps->data, unit->tap->group);
	unit->live->state = state;
	unit_sync(capture, unit);
}

void units_step(struct capture *capture)
{
	GPtrArray *lingering = capture->lingering;

	if (!lingering->len)
		return;
	units_find_open(capture, lingering);
	for (guint i = lingering->len; i-- > 0;) {
		struct unit *unit = lingering->pdata[i];
		double allowed = LINGER_ALLOWANCE_NS +
				 LINGER_SHARE * capture->options.max_overhead *
					 (double)(capture->position - unit->live->paused_at);

		if (unit->live->has_open_calls && sites_window_cost(unit->live->held) <= allowed)
			continue;
		g_ptr_array_remove_index_fast(lingering, i);
		switch_off(capture, unit, UNIT_OFF);
	}
}

void unit_refuse(struct capture *capture, struct unit *unit, const char *reason)
{
	plan_skip(&capture->plan, unit->module, unit_name(unit), reason);
	if (unit->live->state == UNIT_WATCHED)
		outlet_unit_event(capture, unit, EVENT_PAUSE);
	g_ptr_array_remove_fast(capture->lingering, unit);
	capture->functions--;
	unit->live->has_open_calls = true;
	switch_off(capture, unit, UNIT_REFUSED);
}

void units_site_refused(struct capture *capture, struct site *site)
{
	while (site->live->holders->len) {
		struct unit *unit = site->live->holders->pdata[0];
		bool opens = g_ptr_array_remove(unit->openers, site);

		if (g_ptr_array_remove(unit->closers, site))
			unit->escapes = capture->polls_fast = true;
		if (opens && unit->kind == UNIT_FUNCTION) {
			unit_refuse(capture, unit, "the kernel refuses a probe there");
			continue;
		}
		if (unit->kind == UNIT_TAPS)
			plan_skip(&capture->plan, site->module, unit_name(unit),
				  "the kernel refuses one of its probes");
		unit_sync(capture, unit);
	}
}
