#include "plan/planner.h"

/* Past this many tail callees, watching the callers is cheaper. */
#define MAX_TAIL_CALLEES 16

struct analysis *planner_analyse(struct planner *planner, uint64_t address,
				 enum placement placement)
{
	GHashTable *known = planner->analyses[placement];
	gpointer found;

	if (g_hash_table_lookup_extended(known, GSIZE_TO_POINTER(address), NULL, &found))
		return found;
	struct analysis *analysis = g_new0(struct analysis, 1);

	if (!code_function_init(&analysis->code, planner->module->binary, address, placement,
				&planner->plan->options.traits))
		g_clear_pointer(&analysis, g_free);
	g_hash_table_insert(known, GSIZE_TO_POINTER(address), analysis);
	return analysis;
}

struct unit *planner_add_function(struct planner *planner, const struct choice *choice)
{
	struct unit *unit = plan_add_unit(planner->plan, UNIT_FUNCTION, planner->module);

	region_copy(&unit->region, &choice->region);
	unit->entries = g_array_ref(choice->entries);
	unit->symbols = choice->symbols ? g_ptr_array_ref(choice->symbols) : NULL;
	return unit;
}

GPtrArray *planner_entries(struct planner *planner, const GArray *entries, enum placement placement,
			   const char **refusal)
{
	g_autoptr(GPtrArray) analyses = g_ptr_array_sized_new(entries->len);

	for (guint i = 0; i < entries->len; i++) {
		struct analysis *analysis = planner_analyse(
			planner, g_array_index(entries, struct choice_entry, i).address, placement);

		*refusal = analysis ? analysis->code.refusal : "its code has no known bounds";
		if (!*refusal && planner->module->goroutine.base == BASE_NONE &&
		    binary_is_go(planner->module->binary, analysis->code.entry.address))
			*refusal = "in a shared library, Go is traced only from 1.18 on";
		if (*refusal)
			return NULL;
		g_ptr_array_add(analyses, analysis);
	}
	return g_steal_pointer(&analyses);
}

static void add_repeat(struct planner *planner, struct unit *unit, const struct code_site *site,
		       const struct analysis *of)
{
	struct role role = { .kind = ROLE_REPEAT,
			     .entry = plan_site(planner->plan, planner->module, &of->code.entry) };

	sites_add(unit->openers, plan_role(planner->plan, planner->module, site, role));
}

/* A function that goes on into its own `.part` clone is still in the same call. */
static void join_part(struct planner *planner, struct unit *unit, const struct analysis *whole,
		      uint64_t address, const struct analysis *part)
{
	for (guint i = 0; i < whole->code.transfers->len; i++) {
		const struct code_transfer *transfer =
			&g_array_index(whole->code.transfers, struct code_transfer, i);

		if (transfer->target == address && transfer->probeable)
			add_repeat(planner, unit, &transfer->site, part);
	}
}

void planner_open(struct planner *planner, struct unit *unit, const GArray *entries,
		  const GPtrArray *analyses, struct role role)
{
	role.unit = unit;
	for (guint i = 0; i < analyses->len; i++) {
		const struct choice_entry *entry = &g_array_index(entries, struct choice_entry, i);
		struct analysis *analysis = analyses->pdata[i];
		const GArray *repeats = analysis->code.repeats;

		sites_add(unit->openers,
			  plan_role(planner->plan, planner->module, &analysis->code.entry, role));
		for (guint j = 0; j < repeats->len; j++)
			add_repeat(planner, unit, &g_array_index(repeats, struct code_site, j),
				   analysis);
		for (guint j = 0; entry->part && j < analyses->len; j++)
			if (!g_array_index(entries, struct choice_entry, j).part)
				join_part(planner, unit, analyses->pdata[j], entry->address,
					  analysis);
	}
}

/* A callee that a unit enters keeps that unit's placement, so that the two share their exits. */
static struct analysis *tail_callee(struct planner *planner, uint64_t address, bool exact)
{
	struct analysis *timed_exactly =
		g_hash_table_lookup(planner->analyses[PLACE_EXACT], GSIZE_TO_POINTER(address));

	if (timed_exactly && timed_exactly->unit)
		return timed_exactly;
	return planner_analyse(planner, address,
			       exact ? PLACE_EXACT : plan_placement(planner->plan));
}

/* A brief callee returns at once, so one site on the way to it will do. */
static const struct code_site *shortcut(const struct code_transfer *transfer,
					const struct analysis *callee)
{
	if (!callee->code.brief)
		return NULL;
	if (callee->unit)
		return callee->unit->region.counted_only ? &callee->code.entry : NULL;
	return transfer->probeable ? &transfer->site : NULL;
}

struct exit_walk {
	GPtrArray *queue;
	guint limit;
	bool exact;
	planner_exit_fn *visit;
	void *data;
};

static bool follow_tail_calls(struct planner *planner, struct exit_walk *walk,
			      const struct analysis *from)
{
	struct binary *binary = planner->module->binary;
	bool complete = true;

	for (guint i = 0; i < from->code.transfers->len; i++) {
		const struct code_transfer *transfer =
			&g_array_index(from->code.transfers, struct code_transfer, i);

		if (!transfer->tail)
			continue;
		struct analysis *callee = tail_callee(planner, transfer->target, walk->exact);
		const struct code_site *site =
			callee && !walk->exact ? shortcut(transfer, callee) : NULL;

		if (callee && callee->visit == planner->visits)
			continue;
		if (!callee || (!site && walk->queue->len == walk->limit) ||
		    binary_is_go(binary, transfer->target) !=
			    binary_is_go(binary, transfer->site.address)) {
			complete = false;
		} else if (site) {
			walk->visit(planner, site, false, walk->data);
		} else {
			callee->visit = planner->visits;
			g_ptr_array_add(walk->queue, callee);
		}
	}
	return complete;
}

bool planner_exits(struct planner *planner, const GPtrArray *analyses, bool exact,
		   planner_exit_fn *visit, void *data)
{
	g_autoptr(GPtrArray) queue = g_ptr_array_copy((GPtrArray *)analyses, NULL, NULL);
	struct exit_walk walk = { queue, analyses->len + MAX_TAIL_CALLEES, exact, visit, data };
	bool complete = true;

	planner->visits++;
	for (guint i = 0; i < queue->len; i++)
		((struct analysis *)queue->pdata[i])->visit = planner->visits;
	for (guint i = 0; i < queue->len; i++) {
		const struct analysis *analysis = queue->pdata[i];
		const GArray *exits = analysis->code.exits;

		for (guint j = 0; j < exits->len; j++)
			visit(planner, &g_array_index(exits, struct code_site, j),
			      i < analyses->len, data);
		complete &= follow_tail_calls(planner, &walk, analysis) && !analysis->code.escapes;
	}
	return complete;
}

struct closing {
	struct unit *unit;
	guint own;  /* how many of its closers, the first, are in its own code */
	bool ideal; /* each call costs one emulated exit, and nothing else fires those */
};

static void add_exit(struct planner *planner, const struct code_site *site, bool own, void *data)
{
	struct closing *closing = data;
	struct role role = { .kind = ROLE_RETURN, .unit = own ? closing->unit : NULL };

	sites_add(closing->unit->closers, plan_role(planner->plan, planner->module, site, role));
	closing->own = own ? closing->unit->closers->len : closing->own;
	closing->ideal &= own && !site->stepped && site->condition == CONDITION_ALWAYS;
}

static bool makes_tail_call(const struct analysis *analysis)
{
	for (guint i = 0; i < analysis->code.transfers->len; i++)
		if (g_array_index(analysis->code.transfers, struct code_transfer, i).tail)
			return true;
	return false;
}

void planner_close(struct planner *planner, struct unit *unit, const GPtrArray *analyses)
{
	struct plan *plan = planner->plan;
	struct closing closing = { unit, 0, true };

	unit->escapes =
		!planner_exits(planner, analyses, plan->options.exact_sites, add_exit, &closing);
	/* Its callers see all its calls end, so it need not pay for its tail callees' exits too. */
	if (unit->escapes && !unit->tap)
		g_ptr_array_set_size(unit->closers, (int)closing.own);
	unit->tail_calls |= unit->escapes;
	unit->knows_caller = unit->escapes || (!closing.ideal && !plan->options.exact_sites);
	for (guint i = 0; i < analyses->len; i++)
		unit->tail_calls |= makes_tail_call(analyses->pdata[i]);
	for (guint i = 0; unit->knows_caller && i < unit->openers->len; i++) {
		struct site *site = unit->openers->pdata[i];

		for (unsigned j = 0; j < site->role_count; j++)
			if (site->roles[j].kind == ROLE_ENTER && site->roles[j].unit == unit)
				unit->knows_caller &= plan_window(plan, site, site->roles[j].frame);
	}
}
