/*
 * A leaf whose first instruction heads a loop has no site that runs once a call, and a probe in the
 * loop could slow it a thousandfold. So it is entered at the direct calls that its module's code
 * shows. A call from anywhere else is counted at its ret, and is unmeasured.
 */
#include "plan/spinners.h"

#include "binary/x86_64/callers.h"
#include "plan/routes.h"

#define CALL_LENGTH 5

bool is_spinner(const struct planner *planner, const GPtrArray *analyses)
{
	const struct code_function *code = &((const struct analysis *)analyses->pdata[0])->code;

	return analyses->len == 1 && code->repeats->len && code->exits->len && code->leaf &&
	       !code->escapes && !code->transfers->len &&
	       !binary_is_go(planner->module->binary, code->entry.address);
}

static void note_call(void *data, uint64_t return_address, uint64_t target, const char *import)
{
	GArray *callers = import ? NULL : g_hash_table_lookup(data, GSIZE_TO_POINTER(target));

	if (callers)
		g_array_append_val(callers, return_address);
}

static uint64_t address_of(const struct choice *choice)
{
	return g_array_index(choice->entries, struct choice_entry, 0).address;
}

GHashTable *spinners_find_callers(const struct planner *planner, const GPtrArray *choices)
{
	GHashTable *callers =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);

	for (guint i = 0; i < choices->len; i++)
		g_hash_table_insert(callers, GSIZE_TO_POINTER(address_of(choices->pdata[i])),
				    g_array_new(FALSE, FALSE, sizeof(uint64_t)));
	if (choices->len)
		callers_scan(planner->module->binary, note_call, callers);
	return callers;
}

static GArray *call_sites(struct planner *planner, const GArray *callers)
{
	struct plan *plan = planner->plan;
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct code_site));

	for (guint i = 0; i < callers->len; i++) {
		uint64_t after = g_array_index(callers, uint64_t, i);
		const struct call_site *call = routes_call_at(plan, planner->module, after);
		struct code_site site;

		if (!call || call->address != after - CALL_LENGTH ||
		    !code_site_at(planner->module->binary, call->address, &plan->options.traits,
				  &site))
			continue;
		site.frame.offset = -(int32_t)sizeof(uint64_t);
		g_array_append_val(sites, site);
	}
	return sites;
}

struct unit *spinner_plan(struct planner *planner, const struct choice *choice, GHashTable *callers)
{
	struct plan *plan = planner->plan;
	struct module *module = planner->module;
	g_autoptr(GArray) calls = call_sites(
		planner, g_hash_table_lookup(callers, GSIZE_TO_POINTER(address_of(choice))));
	const GArray *exits = planner_analyse(planner, address_of(choice), PLACE_EXACT)->code.exits;

	/* One that is named is timed whatever it costs. */
	if (!exits->len || (choice->named && !calls->len))
		return NULL;
	struct unit *unit = planner_add_function(planner, choice);
	const struct site *first =
		plan_site(plan, module, &g_array_index(exits, struct code_site, 0));

	for (guint i = 0; i < calls->len; i++) {
		const struct code_site *call = &g_array_index(calls, struct code_site, i);

		plan_role(plan, module, call, (struct role){ .kind = ROLE_REPEAT, .entry = first });
		sites_add(unit->openers,
			  plan_role(plan, module, call,
				    (struct role){ .kind = ROLE_ENTER, .unit = unit }));
	}
	for (guint i = 0; i < exits->len; i++) {
		const struct code_site *exit = &g_array_index(exits, struct code_site, i);
		struct site *site = plan_role(plan, module, exit,
					      (struct role){ .kind = ROLE_COUNT, .unit = unit });

		plan_role(plan, module, exit, (struct role){ .kind = ROLE_RETURN, .unit = unit });
		site->stands_for = first;
		sites_add(unit->openers, site);
		sites_add(unit->closers, site);
	}
	return unit;
}
