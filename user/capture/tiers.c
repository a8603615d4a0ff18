#include "capture/tiers.h"

#include "capture/budget.h"
#include "capture/images.h"
#include "capture/route.h"
#include "capture/units.h"
#include "plan/routes.h"

#define MAX_CHAIN 4
/* Arming a caller that may never run costs about as much as two stepped hits. */
#define MAX_STATIC_CALLERS 256
#define MAX_EAGER_FUNCTIONS 8192
/* Where the code does not show the callers, this many calls must have brought no new one. */
#define FAMILIAR_CALLS 400
/* Fewer will do for one of a dispatcher's many callees: the others have armed its call sites. */
#define DISPATCHED_CALLS 64
/* A move is undone when more callers than this, and one for so many calls, were not foreseen. */
#define FORGIVEN_SURPRISES 12
#define CALLS_PER_SURPRISE 2000

static guint hash_route(gconstpointer key)
{
	const struct route *route = key;

	return (guint)((route->address ^ (uint64_t)route->unit->id << 32) * 0x9e3779b97f4a7c15 >>
		       32);
}

static gboolean same_route(gconstpointer left, gconstpointer right)
{
	const struct route *a = left, *b = right;

	return a->address == b->address && a->unit == b->unit && a->module == b->module;
}

GHashTable *tiers_create_routes(void)
{
	return g_hash_table_new_full(hash_route, same_route, g_free, NULL);
}

static void place_route(struct capture *capture, struct route *route)
{
	struct plan *plan = &capture->plan;
	struct resumption found = resumption_at(route->module->binary, route->address,
						plan_placement(plan), &plan->options.traits);
	const struct site *entry = route->unit->openers->pdata[0];

	route->hop = found.hop;
	route->site = NULL;
	route->last = route->level == ROUTE_FIRST || found.first.address == found.site.address;
	if (!found.probeable ||
	    (route->level == ROUTE_FIRST && found.first.address == found.site.address) ||
	    binary_is_go(route->module->binary, route->address) != entry->go)
		route->level = ROUTE_NONE;
	if (route->level == ROUTE_NONE)
		return;
	route->site = plan_role(plan, route->module,
				route->level == ROUTE_CHEAP ? &found.site : &found.first,
				(struct role){ .kind = ROLE_RESUME });
	/* Other functions may return here too and wait for the later site, so both must end all. */
	if (route->level == ROUTE_FIRST)
		route->site->token = plan_site(plan, route->module, &found.site)->id;
}

static struct route *route_to(struct capture *capture, struct unit *unit, struct module *module,
			      uint64_t address)
{
	const struct route key = { .unit = unit, .module = module, .address = address };
	struct route *route = g_hash_table_lookup(capture->routes, &key);

	if (route)
		return route;
	route = g_memdup2(&key, sizeof(key));
	place_route(capture, route);
	g_hash_table_add(capture->routes, route);
	if (!unit->live->routes)
		unit->live->routes = g_ptr_array_new();
	g_ptr_array_add(unit->live->routes, route);
	return route;
}

bool route_verify(struct capture *capture, struct route *route)
{
	if (route->site && !route->verified) {
		const struct call_site *call =
			routes_call_at(&capture->plan, route->module, route->address);

		route->verified = true;
		route->direct = call && call->direct;
		route->exclusive = call && call->exclusive;
		if (!call)
			route->site = NULL;
	}
	if (!route->site || route->site->refused) {
		route->site = NULL;
		route->level = ROUTE_NONE;
	}
	return route->site != NULL;
}

void route_demote(struct capture *capture, struct route *route)
{
	route->idle = !route->calls && !route->needed;
	route->needed |= route->calls > 0;
	route->calls = 0;
	route->level++;
	place_route(capture, route);
}

static void hold_route(struct capture *capture, struct route *route)
{
	if (route->held || !route_verify(capture, route))
		return;
	route->held = true;
	unit_hold(capture, route->unit, route->site);
}

static bool uses_routes(const struct unit *unit)
{
	enum exit_state exits = unit->live->exits;

	return unit->knows_caller &&
	       (unit->escapes || (exits != EXITS_OWN && exits != EXITS_PINNED));
}

void tiers_prepare(struct capture *capture, const struct unit *unit)
{
	routes_scan(&capture->plan, unit->module);
	if (capture->executable)
		routes_scan(&capture->plan, capture->executable);
}

/* A caller that is armed before its first call leaves none unmeasured. */
static void add_static_callers(struct capture *capture, struct unit *unit)
{
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	struct module *modules[] = { unit->module, capture->executable };

	unit->live->callers_read = true;
	for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
		if (!modules[i] || (i && modules[i] == modules[0]))
			continue;
		g_array_set_size(addresses, 0);
		routes_static_callers(&capture->plan, modules[i], unit, addresses);
		for (guint j = 0; addresses->len <= MAX_STATIC_CALLERS && j < addresses->len; j++)
			route_to(capture, unit, modules[i], g_array_index(addresses, uint64_t, j));
	}
}

bool unit_callers_foreseen(struct capture *capture, struct unit *unit)
{
	const struct unit_live *live = unit->live;
	g_autoptr(GArray) addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool direct = true, dispatched = true;

	for (guint i = 0; live->routes && i < live->routes->len; i++) {
		const struct route *route = live->routes->pdata[i];

		if (!route->calls)
			continue;
		direct &= route->direct;
		dispatched &= !route->direct && site_is_held(route->site);
	}
	if (live->routed - live->newest_caller_at >=
	    (dispatched ? DISPATCHED_CALLS : FAMILIAR_CALLS))
		return true;
	if (!direct)
		return false;
	routes_static_callers(&capture->plan, unit->module, unit, addresses);
	return addresses->len <= MAX_STATIC_CALLERS;
}

/* In a very wide selection most functions are never called, so there it waits for the first call.
 */
static bool wants_static_callers(const struct capture *capture, const struct unit *unit)
{
	size_t limit = capture->options.max_overhead > 0 ? NARROW_SELECTION : MAX_EAGER_FUNCTIONS;

	return unit->live->steady && programs_have_links(capture->programs) &&
	       !budget_swamped(capture->budget) &&
	       (unit->live->calls || capture->functions <= limit);
}

void tiers_sync(struct capture *capture, struct unit *unit, bool closes)
{
	struct unit_live *live = unit->live;
	bool wanted = closes && uses_routes(unit);

	if (wanted && !live->callers_read && wants_static_callers(capture, unit))
		add_static_callers(capture, unit);
	for (guint i = 0; live->routes && i < live->routes->len; i++) {
		struct route *route = live->routes->pdata[i];

		route->held = false;
		if (wanted && (route->calls || live->steady))
			hold_route(capture, route);
	}
}

static bool enters_only(const struct site *site, const struct unit *unit)
{
	for (unsigned i = 0; i < site->role_count; i++)
		if (site->roles[i].kind == ROLE_ENTER && site->roles[i].unit != unit)
			return false;
	return true;
}

void unit_mute(struct capture *capture, struct unit *unit, bool muted)
{
	uint32_t window_ns = capture->plan.options.prices.window_ns;

	for (guint i = 0; unit->live->muted != muted && i < unit->openers->len; i++) {
		struct site *site = unit->openers->pdata[i];

		if (!site->window || site->fetches || site->id >= MUTABLE_SITES ||
		    !enters_only(site, unit))
			continue;
		programs_mute_window(capture->programs, site->id, muted);
		site->price_ns = muted ? site->price_ns - window_ns : site->price_ns + window_ns;
	}
	unit->live->muted = muted;
}

void unit_move(struct capture *capture, struct unit *unit, enum exit_state state)
{
	unit_mute(capture, unit, false);
	unit->live->exits = state;
	capture->polls_fast = true;
	g_ptr_array_add(capture->switching, unit);
	unit_sync(capture, unit);
}

/* A call that began while its caller was not read can end only at the function's own exits. */
static bool has_unrouted_call(struct capture *capture, const struct unit *unit)
{
	return unit->live->routed != unit->live->calls && units_await(capture, unit, 0);
}

void tiers_switch(struct capture *capture, struct unit *unit)
{
	struct unit_live *live = unit->live;

	if (live->exits == EXITS_MOVING && has_unrouted_call(capture, unit))
		live->exits = EXITS_OWN;
	else if (live->exits == EXITS_MOVING)
		live->exits = live->unknown_callers ? EXITS_PINNED : EXITS_AT_CALLERS;
	else if (live->exits == EXITS_RETURNING)
		live->exits = EXITS_PINNED;
	else if (!uses_routes(unit) || live->callers_read)
		return;
	unit_sync(capture, unit);
}

/* A site that was given up while no call needed it is weighed anew when one does. */
static void revive(struct capture *capture, struct route *route)
{
	route->idle = false;
	route->needed = true;
	route->level = ROUTE_CHEAP;
	place_route(capture, route);
}

static struct route *route_at(struct capture *capture, struct process *process, struct unit *unit,
			      uint64_t address)
{
	const struct image *image = image_at(process, address);

	return image ? route_to(capture, unit, image->module, address - image->bias) : NULL;
}

/* Where callers return at once, the first one further up that resumes cheaply; else NULL. */
static struct route *outer_route(struct capture *capture, struct process *process,
				 struct route *route, const struct window_record *window)
{
	size_t at = 0;

	for (int i = 0; i < MAX_CHAIN && route && route->hop; i++) {
		at += route->hop / sizeof(uint64_t);
		if (at >= window->record.words)
			return NULL;
		route = route_at(capture, process, route->unit, window->stack[at]);
		if (route && route->level == ROUTE_CHEAP && !route->site->stepped)
			return route;
	}
	return NULL;
}

static bool was_armed(const struct route *route, uint64_t time)
{
	return route && route->held && route->site && route->site->live->armed_at <= time;
}

/* Generated code, or a signal trampoline: only the function's own exits can end such a call. */
static void note_unknown_caller(struct capture *capture, struct unit *unit)
{
	unit->live->unknown_callers = true;
	if (unit->live->exits == EXITS_AT_CALLERS)
		unit_move(capture, unit, EXITS_RETURNING);
}

/* Each new caller loses its calls until its site is armed. */
static void note_surprise(struct capture *capture, struct unit *unit)
{
	struct unit_live *live = unit->live;

	if (!unit->escapes && live->exits == EXITS_AT_CALLERS &&
	    ++live->surprises > FORGIVEN_SURPRISES + live->calls / CALLS_PER_SURPRISE)
		unit_move(capture, unit, EXITS_RETURNING);
}

static void route_uncovered(struct capture *capture, struct route *inner, struct route *route,
			    uint64_t time, struct event *event)
{
	if (was_armed(route, time) || was_armed(inner, time)) {
		route = was_armed(route, time) ? route : inner;
		route->site->live->expected++;
		event->value = route->site->token;
		return;
	}
	capture->last_blind_at = time;
	if (route && route->calls == 1)
		note_surprise(capture, route->unit);
	event->flags |= ENTER_BLIND;
	event->value = 0;
	/* The call may return before its site is armed. Only this call site can fire it after. */
	if (route && route == inner && route->held && route->site && route->direct &&
	    route->exclusive) {
		route->site->live->expected++;
		event->flags |= ENTER_DIRECT;
		event->value = route->site->token;
	}
}

void tiers_route_call(struct capture *capture, struct process *process, struct unit *unit,
		      const struct window_record *window, struct event *event)
{
	struct unit_live *live = unit->live;
	bool covered =
		!unit->escapes && live->exits != EXITS_AT_CALLERS && live->exits != EXITS_RETURNING;

	if (covered && (!unit->knows_caller || live->exits == EXITS_PINNED || !window))
		return;
	struct route *inner = window && window->record.words && unit->knows_caller
				      ? route_at(capture, process, unit, window->stack[0])
				      : NULL;

	if (inner && inner->idle && inner->level == ROUTE_NONE)
		revive(capture, inner);
	struct route *outer = inner ? outer_route(capture, process, inner, window) : NULL;
	struct route *route = outer ? outer : inner;

	if (live->calls == 1 && unit->escapes && !live->callers_read)
		g_ptr_array_add(capture->switching, unit);
	if (route && uses_routes(unit))
		hold_route(capture, route);
	if (route && route->site) {
		live->routed++;
		if (!route->calls++)
			live->newest_caller_at = live->routed;
		event->value = route->site->token;
		event->flags |= outer ? ENTER_CHAINED : 0;
		/* It may well move there, so the site does not fire in vain. */
		if (covered && !live->muted && site_is_held(route->site))
			route->site->live->expected++;
	} else {
		note_unknown_caller(capture, unit);
	}
	if (!covered)
		route_uncovered(capture, inner, route, window ? window->record.time : 0, event);
}
