#include "plan/functions.h"

#include "plan/spinners.h"

static void free_analysis(gpointer data)
{
	struct analysis *analysis = data;

	if (analysis)
		code_function_deinit(&analysis->code);
	g_free(analysis);
}

static bool all_brief(const GPtrArray *analyses)
{
	for (guint i = 0; i < analyses->len; i++)
		if (!((const struct analysis *)analyses->pdata[i])->code.brief)
			return false;
	return true;
}

/* Whether some entry is also the only exit, which would time every call as nothing. */
static bool collapses(const GPtrArray *analyses)
{
	for (guint i = 0; i < analyses->len; i++) {
		const struct code_function *code = &((struct analysis *)analyses->pdata[i])->code;
		bool same = code->exits->len > 0;

		for (guint j = 0; j < code->exits->len; j++)
			same &= g_array_index(code->exits, struct code_site, j).address ==
				code->entry.address;
		if (same)
			return true;
	}
	return false;
}

static bool any_late(const GPtrArray *analyses)
{
	for (guint i = 0; i < analyses->len; i++)
		if (((const struct analysis *)analyses->pdata[i])->code.late)
			return true;
	return false;
}

static GPtrArray *analyse_choice(struct planner *planner, const struct choice *choice)
{
	const char *refusal = choice_refusal(choice);
	GPtrArray *analyses = refusal ? NULL
				      : planner_entries(planner, choice->entries,
							plan_placement(planner->plan), &refusal);

	if (analyses && choice->named && collapses(analyses)) {
		g_ptr_array_unref(analyses);
		analyses = planner_entries(planner, choice->entries, PLACE_EXACT, &refusal);
	}
	if (!analyses)
		plan_skip(planner->plan, planner->module, choice->region.name, refusal);
	return analyses;
}

static bool open_gates(struct planner *planner, struct unit *unit, const GPtrArray *analyses)
{
	const GArray *gates = ((const struct analysis *)analyses->pdata[0])->code.gates;

	if (analyses->len > 1)
		return false;
	for (guint i = 0; i < gates->len; i++)
		sites_add(unit->openers,
			  plan_role(planner->plan, planner->module,
				    &g_array_index(gates, struct code_site, i),
				    (struct role){ .kind = ROLE_ENTER, .unit = unit }));
	return gates->len > 0;
}

static struct unit *open_choice(struct planner *planner, const struct choice *choice,
				const GPtrArray *analyses)
{
	struct unit *unit = planner_add_function(planner, choice);
	bool counted = any_late(analyses) || (!choice->named && all_brief(analyses) &&
					      !planner->plan->options.exact_sites);

	unit->region.counted_only = counted;
	if (counted || choice->named || !open_gates(planner, unit, analyses))
		planner_open(planner, unit, choice->entries, analyses,
			     (struct role){ .kind = counted ? ROLE_COUNT : ROLE_ENTER });
	for (guint i = 0; i < analyses->len; i++)
		((struct analysis *)analyses->pdata[i])->unit = unit;
	return unit;
}

/* Opens the choice as an ordinary function, and adds its analyses to `timed` if it needs exits. */
static struct unit *open_ordinary(struct planner *planner, const struct choice *choice,
				  GPtrArray *analyses, GPtrArray *timed)
{
	struct unit *unit = open_choice(planner, choice, analyses);

	if (!unit->region.counted_only)
		g_ptr_array_add(timed, g_ptr_array_ref(analyses));
	return unit;
}

/* Spinners come last: one may be entered at its caller's entry site, and must nest under it. */
static void open_choices(struct planner *planner, const GPtrArray *choices, struct unit **units,
			 GPtrArray *timed)
{
	g_autoptr(GPtrArray) spinners = g_ptr_array_new();

	for (guint i = 0; i < choices->len; i++) {
		g_autoptr(GPtrArray) analyses = analyse_choice(planner, choices->pdata[i]);

		if (analyses && is_spinner(planner, analyses))
			g_ptr_array_add(spinners, choices->pdata[i]);
		else if (analyses)
			units[i] = open_ordinary(planner, choices->pdata[i], analyses, timed);
	}
	g_autoptr(GHashTable) callers = spinners_find_callers(planner, spinners);

	for (guint i = 0, next = 0; next < spinners->len; i++) {
		if (choices->pdata[i] != spinners->pdata[next])
			continue;
		next++;
		units[i] = spinner_plan(planner, choices->pdata[i], callers);
		if (units[i])
			continue;
		g_autoptr(GPtrArray) analyses = analyse_choice(planner, choices->pdata[i]);

		units[i] = open_ordinary(planner, choices->pdata[i], analyses, timed);
	}
}

void plan_functions(struct plan *plan, struct module *module, const GPtrArray *choices,
		    const GPtrArray *taps, GPtrArray *units)
{
	g_autoptr(GHashTable) cheap = g_hash_table_new_full(NULL, NULL, NULL, free_analysis);
	g_autoptr(GHashTable) exact = g_hash_table_new_full(NULL, NULL, NULL, free_analysis);
	g_autoptr(GPtrArray) timed =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autofree struct unit **opened = g_new0(struct unit *, choices->len + 1);
	struct planner planner = {
		plan, module, { [PLACE_CHEAP] = cheap, [PLACE_EXACT] = exact }, 0
	};

	open_choices(&planner, choices, opened, timed);
	for (guint i = 0; units && i < choices->len; i++)
		g_ptr_array_add(units, opened[i]);
	for (guint i = 0; i < timed->len; i++) {
		const GPtrArray *analyses = timed->pdata[i];

		planner_close(&planner, ((const struct analysis *)analyses->pdata[0])->unit,
			      analyses);
	}
	for (guint i = 0; taps && i < taps->len; i++)
		planner_add_tap(&planner, taps->pdata[i]);
}
