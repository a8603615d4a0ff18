#include <string.h>

#include "binary/x86_64/escapes.h"
#include "plan/planner.h"

#define STACK_POINTER 4
#define ESCAPE_SEARCH_LIMIT 64
#define TOO_MANY "too many values are read at one place"

/* A nop, then the longer one that a kernel may turn into a system call. */
static const uint8_t marker_nops[] = { 0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0 };

static struct unit *group_of(struct plan *plan, const struct tap *tap)
{
	struct unit *unit = g_hash_table_lookup(plan->tap_groups, GUINT_TO_POINTER(tap->group));

	if (!unit) {
		unit = plan_add_unit(plan, UNIT_TAPS, NULL);
		unit->tap = tap;
		g_hash_table_insert(plan->tap_groups, GUINT_TO_POINTER(tap->group), unit);
	}
	unit->never_sampled |= tap->never_sampled;
	return unit;
}

static bool same_fetch(const struct fetch *old, unsigned first, const struct fetch *wanted)
{
	unsigned length_from = wanted->text_limit && wanted->length_from != FETCH_TERMINATED
				       ? wanted->length_from + first
				       : wanted->length_from;

	return !memcmp(old->offsets, wanted->offsets, sizeof(old->offsets)) &&
	       old->text_limit == wanted->text_limit && old->length_from == length_from &&
	       old->base == wanted->base && old->index == wanted->index &&
	       old->shift == wanted->shift && old->hops == wanted->hops &&
	       old->size == wanted->size;
}

/* Where the site reads these values already, or -1. Rules at one place often want the same. */
static int find_fetches(const struct site *site, const struct fetch *fetches, unsigned count)
{
	for (unsigned first = 0; site->fetches && first + count <= site->fetches->count; first++) {
		unsigned same = 0;

		while (same < count &&
		       same_fetch(&site->fetches->fetches[first + same], first, &fetches[same]))
			same++;
		if (same == count)
			return (int)first;
	}
	return -1;
}

/* Has the site read the tap's values, and gives it `role`. NULL if there is no room for them. */
static struct site *place(struct planner *planner, const struct code_site *code, struct role role)
{
	struct site *site = plan_site(planner->plan, planner->module, code);
	struct fetch fetches[MAX_FETCHES] = { 0 };

	for (unsigned i = 0; i < role.tap->fetch_count; i++) {
		fetches[i] = role.tap->fetches[i];
		if (fetches[i].base == FETCH_SITE)
			fetches[i].offsets[0] -= (int64_t)code->address;
		else if (fetches[i].base == STACK_POINTER)
			fetches[i].offsets[0] += code->frame.offset;
	}
	int first = find_fetches(site, fetches, role.tap->fetch_count);

	if (first < 0)
		first = plan_fetches(planner->plan, site, fetches, role.tap->fetch_count);
	if (first < 0) {
		plan_skip(planner->plan, planner->module, role.tap->name, TOO_MANY);
		return NULL;
	}
	role.first_value = (uint8_t)first;
	return plan_role(planner->plan, planner->module, code, role);
}

static void add_to_group(struct unit *unit, const struct tap *tap, struct site *site)
{
	if (site)
		sites_add(tap->closes ? unit->closers : unit->openers, site);
}

static bool is_exit(const struct module *module, uint64_t address)
{
	const struct site *site = g_hash_table_lookup(module->sites, (void *)address);

	for (unsigned i = 0; site && i < site->role_count; i++)
		if (site->roles[i].kind == ROLE_RETURN)
			return true;
	return false;
}

static void add_point(struct planner *planner, const struct tap *tap)
{
	struct plan *plan = planner->plan;
	struct binary *binary = planner->module->binary;
	uint8_t bytes[sizeof(marker_nops)];
	struct code_site code;

	if (!binary_in_code(binary, tap->address) ||
	    !code_site_at(binary, tap->address, &plan->options.traits, &code)) {
		plan_skip(plan, planner->module, tap->name, "its instruction cannot take a probe");
		return;
	}
	/* If a function's exit is on the first nop, the marker must not come after it. */
	if (plan->options.fast_markers && !is_exit(planner->module, tap->address) &&
	    binary_read(binary, tap->address, bytes, sizeof(bytes)) == sizeof(bytes) &&
	    !memcmp(bytes, marker_nops, sizeof(bytes)) &&
	    plan->options.fast_markers(plan->options.data))
		code.address++;
	struct unit *unit = group_of(plan, tap);
	struct site *site = place(
		planner, &code, (struct role){ .kind = ROLE_TAP_POINT, .unit = unit, .tap = tap });

	if (site && tap->semaphore)
		site->semaphore = tap->semaphore;
	add_to_group(unit, tap, site);
}

static void add_return(struct planner *planner, const struct code_site *code, bool own, void *data)
{
	const struct tap *tap = data;
	struct unit *unit = group_of(planner->plan, tap);
	struct role role = { .kind = ROLE_TAP_RETURN, .unit = unit, .tap = tap, .own = own };

	add_to_group(unit, tap, place(planner, code, role));
}

static void add_escapes_of(struct planner *planner, const struct tap *tap, uint64_t function)
{
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct code_site));
	struct unit *unit = group_of(planner->plan, tap);
	const struct role role = {
		.kind = ROLE_TAP_RETURN, .unit = unit, .tap = tap, .escaping = true
	};

	code_escapes(planner->module->binary, function, &planner->plan->options.traits, sites);
	for (guint i = 0; i < sites->len; i++)
		add_to_group(unit, tap,
			     plan_role(planner->plan, planner->module,
				       &g_array_index(sites, struct code_site, i), role));
}

/* Where the function or one of its tail callees jumps to unknown code, that is its last trace. */
static void add_escapes(struct planner *planner, const struct tap *tap, const GArray *entries)
{
	g_autoptr(GPtrArray) queue = g_ptr_array_new();

	for (guint i = 0; i < entries->len; i++)
		g_ptr_array_add(queue,
				(void *)g_array_index(entries, struct choice_entry, i).address);
	for (guint i = 0; i < MIN(queue->len, ESCAPE_SEARCH_LIMIT); i++) {
		uint64_t function = (uint64_t)queue->pdata[i];
		const struct analysis *analysis = planner_analyse(planner, function, PLACE_EXACT);

		add_escapes_of(planner, tap, function);
		for (guint j = 0; analysis && j < analysis->code.transfers->len; j++) {
			const struct code_transfer *transfer =
				&g_array_index(analysis->code.transfers, struct code_transfer, j);

			if (transfer->tail &&
			    !g_ptr_array_find(queue, (void *)transfer->target, NULL))
				g_ptr_array_add(queue, (void *)transfer->target);
		}
	}
	if (tap->marks_time)
		plan_skip(planner->plan, planner->module, tap->name,
			  "what it runs by an indirect tail call counts as after its exit()");
}

static bool clobbers_arguments(struct planner *planner, const struct tap *tap,
			       const GArray *entries, const GPtrArray *analyses)
{
	uint32_t needed = 0;

	for (unsigned i = 0; i < tap->fetch_count; i++)
		needed |= 1U << tap->fetches[i].base | 1U << tap->fetches[i].index;
	needed &= ~(1U << STACK_POINTER);
	for (guint i = 0; i < analyses->len; i++)
		if (needed &
		    code_clobbers(planner->module->binary,
				  g_array_index(entries, struct choice_entry, i).address,
				  ((struct analysis *)analyses->pdata[i])->code.entry.address))
			return true;
	return false;
}

/* Two units that enter one function look to the stack builder like a tail call. */
static void share_entries(struct unit *unit, const GPtrArray *analyses)
{
	for (guint i = 0; i < analyses->len; i++) {
		struct analysis *analysis = analyses->pdata[i];

		if (analysis->unit)
			analysis->unit->tail_calls = unit->tail_calls = true;
		else
			analysis->unit = unit;
	}
}

static void add_entries(struct planner *planner, const struct tap *tap, GArray *entries,
			const GPtrArray *analyses, const GPtrArray *cheapest)
{
	bool timed = tap->kind == TAP_CALL;
	struct unit *unit = timed ? plan_add_unit(planner->plan, UNIT_FUNCTION, planner->module)
				  : group_of(planner->plan, tap);
	struct role role = { .kind = timed ? ROLE_ENTER : ROLE_TAP_ENTRY,
			     .unit = unit,
			     .tap = tap };
	guint openers = unit->openers->len;

	for (guint i = 0; i < analyses->len; i++)
		if (!place(planner, &((struct analysis *)analyses->pdata[i])->code.entry, role))
			return;
	planner_open(planner, unit, entries, analyses, role);
	while (!timed && tap->closes && unit->openers->len > openers)
		sites_add(unit->closers, g_ptr_array_steal_index(unit->openers, openers));
	if (!timed)
		return;
	unit->tap = tap;
	unit->never_sampled = tap->never_sampled;
	unit->entries = g_array_ref(entries);
	share_entries(unit, cheapest);
	planner_close(planner, unit, cheapest);
}

void planner_add_tap(struct planner *planner, const struct tap *tap)
{
	if (tap->kind == TAP_POINT) {
		add_point(planner, tap);
		return;
	}
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct choice_entry));
	enum placement placement =
		tap->kind == TAP_RETURN ? PLACE_EXACT : plan_placement(planner->plan);
	const char *refusal = NULL;

	if (tap->entries)
		g_array_append_vals(entries, tap->entries->data, tap->entries->len);
	else
		g_array_append_vals(entries, &(struct choice_entry){ .address = tap->address }, 1);
	g_autoptr(GPtrArray) cheapest = planner_entries(planner, entries, placement, &refusal);
	g_autoptr(GPtrArray) exact = NULL;

	if (cheapest && tap->kind != TAP_RETURN &&
	    clobbers_arguments(planner, tap, entries, cheapest)) {
		exact = planner_entries(planner, entries, PLACE_EXACT, &refusal);
		if (exact && clobbers_arguments(planner, tap, entries, exact))
			refusal = "its arguments are gone before a probe can read them";
	}
	if (refusal || !cheapest)
		plan_skip(planner->plan, planner->module, tap->name, refusal);
	else if (tap->kind != TAP_RETURN)
		add_entries(planner, tap, entries, exact ? exact : cheapest, cheapest);
	else if (!planner_exits(planner, cheapest, true, add_return, (void *)tap))
		add_escapes(planner, tap, entries);
}
