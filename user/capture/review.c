/* Decides, from counted hits and measured prices, where each hot function's calls should end. */
#include "capture/armory.h"
#include "capture/budget.h"
#include "capture/demand.h"
#include "capture/outlet.h"
#include "capture/route.h"
#include "capture/tiers.h"
#include "capture/units.h"

/* A move takes about this much work, so a site must have cost more before it is worth one. */
#define WORTH_A_MOVE_NS 100000
#define MOVE_MARGIN 0.8
#define MAX_REPRIEVES 2
#define STUDIED_CALLS 512

static bool is_opener(const struct site *site, const struct unit *unit)
{
	return g_ptr_array_find(unit->openers, site, NULL);
}

static bool can_move(const struct unit *unit)
{
	return unit->knows_caller && unit->live->state != UNIT_OFF &&
	       unit->live->exits == EXITS_OWN && !unit->live->unknown_callers;
}

/* Whether the site would be disarmed if all of `movers` left their own exits. */
static bool would_go(const struct site *site, GHashTable *movers)
{
	const GPtrArray *holders = site->live->holders;

	for (guint i = 0; i < holders->len; i++)
		if (!g_hash_table_contains(movers, holders->pdata[i]) ||
		    is_opener(site, holders->pdata[i]))
			return false;
	return true;
}

/* What all its calls so far would have cost at the route's site. */
static double route_cost(const struct route *route)
{
	const struct unit_live *live = route->unit->live;

	return route->site && route->calls ? (double)route->calls * route->site->price_ns *
						     (double)live->calls / (double)live->routed
					   : 0;
}

static double cost_at_callers(const struct unit *unit)
{
	const GPtrArray *routes = unit->live->routes;
	double cost = 0;

	for (guint i = 0; routes && i < routes->len; i++)
		cost += route_cost(routes->pdata[i]);
	return cost;
}

/* Of the sites that are not armed anyway. Units that share one are mostly one chain of tail calls.
 */
static double cost_of_moving(const GPtrArray *units)
{
	g_autoptr(GHashTable) dearest = g_hash_table_new(NULL, NULL);
	double cost = 0;

	for (guint i = 0; i < units->len; i++) {
		const GPtrArray *routes = ((struct unit *)units->pdata[i])->live->routes;

		for (guint j = 0; routes && j < routes->len; j++) {
			struct route *route = routes->pdata[j];
			const struct route *other = g_hash_table_lookup(dearest, route->site);
			double more = route_cost(route) - (other ? route_cost(other) : 0);

			if (more <= 0 || site_is_held(route->site))
				continue;
			g_hash_table_insert(dearest, route->site, route);
			cost += more;
		}
	}
	return cost;
}

static bool routes_hold(struct capture *capture, struct unit *unit)
{
	const GPtrArray *routes = unit->live->routes;

	for (guint i = 0; routes && i < routes->len; i++) {
		struct route *route = routes->pdata[i];

		if (route->calls && !route_verify(capture, route))
			unit->live->unknown_callers = true;
	}
	return !unit->live->unknown_callers;
}

static double cost_of_own_exits(const GPtrArray *units, GHashTable *movers)
{
	g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
	double cost = 0;

	for (guint i = 0; i < units->len; i++) {
		const GPtrArray *closers = ((struct unit *)units->pdata[i])->closers;

		for (guint j = 0; j < closers->len; j++) {
			struct site *site = closers->pdata[j];

			if (g_hash_table_add(counted, site) && would_go(site, movers))
				cost += (double)site->live->hits * site->price_ns;
		}
	}
	return cost;
}

/* A shared exit goes only if all its holders move, so they are weighed together. */
static void review_own_exit(struct capture *capture, const struct site *site)
{
	g_autoptr(GHashTable) movers = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) units = g_ptr_array_new();
	double calls = 0;

	for (guint i = 0; i < site->live->holders->len; i++) {
		struct unit *unit = site->live->holders->pdata[i];

		if (!g_ptr_array_find(unit->closers, site, NULL) ||
		    unit->live->exits == EXITS_AT_CALLERS)
			continue;
		if (!can_move(unit) || capture->options.exact_sites)
			return;
		if (g_hash_table_add(movers, unit)) {
			g_ptr_array_add(units, unit);
			calls += (double)unit->live->calls;
		}
	}
	double before = cost_of_own_exits(units, movers);

	if (before * MOVE_MARGIN - cost_of_moving(units) < WORTH_A_MOVE_NS * (2 + units->len))
		return;
	for (guint i = 0; i < units->len; i++)
		if (!routes_hold(capture, units->pdata[i]) ||
		    !unit_callers_foreseen(capture, units->pdata[i]))
			return;
	for (guint i = 0; i < units->len; i++) {
		struct unit *unit = units->pdata[i];

		unit->live->own_price_ns = (uint32_t)MIN(before / MAX(calls, 1), UINT32_MAX);
		unit_move(capture, unit, EXITS_MOVING);
	}
}

/* The routes that keep the site armed, or NULL if something else needs it as well. */
static GPtrArray *routes_through(const struct site *site)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();
	const GPtrArray *holders = site->live->holders;

	for (guint i = 0; i < holders->len; i++) {
		const GPtrArray *routes = ((struct unit *)holders->pdata[i])->live->routes;

		for (guint j = 0; routes && j < routes->len; j++) {
			struct route *route = routes->pdata[j];

			if (route->held && route->site == site &&
			    !g_ptr_array_find(found, route, NULL))
				g_ptr_array_add(found, route);
		}
	}
	return found->len == holders->len ? g_steal_pointer(&found) : NULL;
}

/* A call in progress that waits for the site gets a few more reviews to end. */
static bool release_token(struct capture *capture, const struct site *site)
{
	if (!units_await(capture, NULL, site->token))
		return true;
	if (site->live->reprieves++ < MAX_REPRIEVES)
		return false;
	outlet_forget_token(capture, site->token);
	return true;
}

static void reroute(struct capture *capture, const GPtrArray *routes)
{
	for (guint i = 0; i < routes->len; i++) {
		struct route *route = routes->pdata[i];

		route_demote(capture, route);
		unit_sync(capture, route->unit);
	}
}

/* Whether some function has no other way left to show its calls' ends. */
static bool is_last_resort(const struct capture *capture, const struct site *site,
			   const GPtrArray *routes)
{
	bool first = site->stepped || capture->options.exact_sites;

	for (guint i = 0; first && i < routes->len; i++) {
		const struct route *route = routes->pdata[i];

		if (route->unit->escapes && route->calls)
			return true;
	}
	return false;
}

/* What its functions would pay if the site went. Without a route, all their calls end dearly. */
static double cost_without(const struct capture *capture, const struct site *site,
			   const GPtrArray *routes)
{
	const struct prices *prices = &capture->plan.options.prices;
	double cost = (double)site->live->expected * prices->stepped_ns;

	for (guint i = 0; i < routes->len; i++) {
		const struct route *route = routes->pdata[i];
		const struct unit_live *live = route->unit->live;

		if (route->calls && route->last && live->own_price_ns > prices->emulated_ns)
			cost += (double)live->calls * (live->own_price_ns - prices->emulated_ns);
	}
	return cost;
}

/* A caller's site may be a join point, or lie in a loop, and so fire far more than the call. */
static void review_resumption(struct capture *capture, const struct site *site)
{
	g_autoptr(GPtrArray) routes = routes_through(site);
	double cost = (double)site->live->hits * site->price_ns;

	if (!routes || (!capture->options.max_overhead && is_last_resort(capture, site, routes)))
		return;
	if (cost >
	    cost_without(capture, site, routes) * (site->stepped ? 2 : 1) + WORTH_A_MOVE_NS) {
		if (release_token(capture, site))
			reroute(capture, routes);
		return;
	}
	for (guint i = 0; site->stepped && i < routes->len; i++) {
		struct unit *unit = ((struct route *)routes->pdata[i])->unit;
		double own = (double)unit->live->calls * unit->live->own_price_ns;

		if (unit->live->exits == EXITS_AT_CALLERS && !unit->escapes &&
		    cost_at_callers(unit) * MOVE_MARGIN > own + WORTH_A_MOVE_NS)
			unit_move(capture, unit, EXITS_RETURNING);
	}
}

/* Callers are read only while a move to them could pay. */
static void review_entry(struct capture *capture, const struct site *site)
{
	for (unsigned i = 0; i < site->role_count; i++) {
		struct unit *unit = site->roles[i].kind == ROLE_ENTER ? site->roles[i].unit : NULL;
		double cost = 0;

		if (!unit || unit->escapes || unit->live->calls < STUDIED_CALLS)
			continue;
		for (guint j = 0; j < unit->closers->len; j++) {
			const struct site *closer = unit->closers->pdata[j];

			if (closer->live && !is_opener(closer, unit))
				cost += (double)closer->live->hits * closer->price_ns;
		}
		bool cheap = cost * MOVE_MARGIN <
			     (double)unit->live->calls * capture->plan.options.prices.emulated_ns;

		unit_mute(capture, unit,
			  unit->live->exits == EXITS_PINNED ||
				  (unit->live->exits == EXITS_OWN && cheap));
	}
}

void tiers_review(struct capture *capture)
{
	for (guint i = 0; i < capture->to_review->len; i++) {
		struct site *site = capture->to_review->pdata[i];
		struct site_live *live = site->live;

		live->review_at = live->hits + MIN(live->hits, MAX(live->hits / 8, STUDIED_CALLS));
		armory_review(capture->armory, site);
		if (!live->holders->len || live->hits * site->price_ns < WORTH_A_MOVE_NS)
			continue;
		if (site->window)
			review_entry(capture, site);
		if (site->roles[0].kind == ROLE_RESUME)
			review_resumption(capture, site);
		/* Without links, each site takes a tenth of a second to remove. */
		if (programs_have_links(capture->programs) && !demand_review(capture, site) &&
		    site->live->steady && !budget_swamped(capture->budget))
			review_own_exit(capture, site);
	}
	g_ptr_array_set_size(capture->to_review, 0);
}
