#include "plan/plan.h"

#include <string.h>

#include "binary/x86_64/goroutine.h"
#include "binary/x86_64/memo.h"
#include "plan/routes.h"

#define GO_STACK_TOP_OFFSET 8
#define MAX_WINDOW_AT (1023 * 8)

static void free_module(gpointer data)
{
	struct module *module = data;

	caller_index_destroy(module->callers);
	g_hash_table_unref(module->sites);
	binary_close(module->binary);
	g_free(module);
}

static void free_site(gpointer data)
{
	struct site *site = data;

	g_free(site->roles);
	g_free(site->fetches);
	g_free(site);
}

static void free_unit(gpointer data)
{
	struct unit *unit = data;

	region_deinit(&unit->region);
	g_clear_pointer(&unit->entries, g_array_unref);
	g_clear_pointer(&unit->symbols, g_ptr_array_unref);
	g_ptr_array_unref(unit->openers);
	g_ptr_array_unref(unit->closers);
	g_free(unit);
}

void plan_init(struct plan *plan, const struct plan_options *options)
{
	*plan = (struct plan){
		.options = *options,
		.modules = g_ptr_array_new_with_free_func(free_module),
		.sites = g_ptr_array_new_with_free_func(free_site),
		.units = g_ptr_array_new_with_free_func(free_unit),
		.tap_groups = g_hash_table_new(NULL, NULL),
	};
	plan->options.traits.memo = insn_memo_create();
	/* A site's id is the token of the calls that it ends, and 0 means none. */
	g_ptr_array_add(plan->sites, g_new0(struct site, 1));
	plan->control = plan_add_unit(plan, UNIT_CONTROL, NULL);
	plan->loader = plan_add_unit(plan, UNIT_LOADER, NULL);
}

void plan_deinit(struct plan *plan)
{
	g_free(plan->options.traits.memo);
	g_hash_table_unref(plan->tap_groups);
	g_ptr_array_unref(plan->units);
	g_ptr_array_unref(plan->sites);
	g_ptr_array_unref(plan->modules);
}

struct module *plan_add_module(struct plan *plan, struct binary *binary)
{
	struct module *module = g_new0(struct module, 1);

	module->id = plan->modules->len;
	module->binary = binary;
	module->goroutine = location_of_goroutine(binary);
	module->sites = g_hash_table_new(NULL, NULL);
	g_ptr_array_add(plan->modules, module);
	return module;
}

struct unit *plan_add_unit(struct plan *plan, enum unit_kind kind, struct module *module)
{
	struct unit *unit = g_new0(struct unit, 1);

	unit->kind = kind;
	unit->id = plan->units->len;
	unit->module = module;
	unit->openers = g_ptr_array_new();
	unit->closers = g_ptr_array_new();
	g_ptr_array_add(plan->units, unit);
	return unit;
}

struct fetch fetch_at(const struct location *location)
{
	return (struct fetch){
		.offsets = { location->offset },
		.base = location->base == BASE_NONE	? FETCH_CONSTANT
			: location->base == BASE_FILE	? FETCH_SITE
			: location->base == BASE_THREAD ? FETCH_THREAD
							: location->base,
		.index = location->scale ? location->index : FETCH_NO_INDEX,
		.shift = location->scale ? g_bit_nth_lsf(location->scale, -1) : 0,
		.hops = location->in_memory,
		.size = location->size,
	};
}

static void fetch_goroutine(struct plan *plan, struct site *site)
{
	const struct location *location = &site->module->goroutine;
	struct fetch go[GO_FETCHES];

	go[GO_GOROUTINE] = go[GO_STACK_TOP] = fetch_at(location);
	go[GO_STACK_TOP].offsets[go[GO_STACK_TOP].hops++] += GO_STACK_TOP_OFFSET;
	plan_fetches(plan, site, go, GO_FETCHES);
}

struct site *plan_site(struct plan *plan, struct module *module, const struct code_site *code)
{
	const struct prices *prices = &plan->options.prices;
	struct site *site = g_hash_table_lookup(module->sites, GSIZE_TO_POINTER(code->address));

	if (site)
		return site;
	site = g_new(struct site, 1);
	*site = (struct site){
		.id = plan->sites->len,
		.token = plan->sites->len,
		.module = module,
		.address = code->address,
		.mnemonic = code->mnemonic,
		.stepped = code->stepped,
		.go = binary_is_go(module->binary, code->address),
		.price_ns = code->stepped ? prices->stepped_ns : prices->emulated_ns,
		.refused = plan->sites->len >= MAX_SITES,
	};
	if (site->go)
		fetch_goroutine(plan, site);
	g_ptr_array_add(plan->sites, site);
	g_hash_table_insert(module->sites, GSIZE_TO_POINTER(code->address), site);
	return site;
}

/* Folds `role` into `old` if one event serves both. */
static bool merge_role(struct role *old, const struct role *role)
{
	if (old->kind != role->kind || old->condition != role->condition)
		return false;
	if (role->kind == ROLE_RESUME) {
		old->frame.offset = MAX(old->frame.offset, role->frame.offset);
		return true;
	}
	if (role->kind == ROLE_RETURN) {
		old->unit = old->unit ? old->unit : role->unit;
		return true;
	}
	return old->unit == role->unit && old->tap == role->tap;
}

struct site *plan_role(struct plan *plan, struct module *module, const struct code_site *code,
		       struct role role)
{
	struct site *site = plan_site(plan, module, code);
	unsigned at = 0;

	role.frame = code->frame;
	role.condition = code->condition;
	for (; at < site->role_count && site->roles[at].kind <= role.kind; at++)
		if (merge_role(&site->roles[at], &role))
			return site;
	site->roles = g_renew(struct role, site->roles, site->role_count + 1U);
	memmove(&site->roles[at + 1], &site->roles[at], (site->role_count++ - at) * sizeof(role));
	site->roles[at] = role;
	return site;
}

bool plan_window(struct plan *plan, struct site *site, struct frame_rule frame)
{
	if (frame.from_bp || frame.offset < 0 || frame.offset > MAX_WINDOW_AT || frame.offset % 8)
		return false;
	if (!site->window)
		site->price_ns += plan->options.prices.window_ns;
	site->window = true;
	site->window_at = (uint32_t)frame.offset;
	return true;
}

int plan_fetches(struct plan *plan, struct site *site, const struct fetch *fetches, unsigned count)
{
	unsigned first = site->fetches ? site->fetches->count : 0;

	if (first + count > MAX_FETCHES)
		return -1;
	if (count && !site->fetches)
		site->fetches = g_new0(struct fetch_list, 1);
	for (unsigned i = 0; i < count; i++) {
		struct fetch *fetch = &site->fetches->fetches[site->fetches->count++];

		*fetch = fetches[i];
		if (fetch->text_limit && fetch->length_from != FETCH_TERMINATED)
			fetch->length_from += first;
		site->fetches->has_text |= fetch->text_limit != 0;
		site->price_ns +=
			plan->options.prices.fetch_ns * (fetch->hops + (fetch->text_limit != 0));
	}
	return (int)first;
}

void plan_describe_source(const struct module *module, struct region *region)
{
	binary_source(module->binary, region->address, &region->file, &region->line);
	region->inlined = binary_has_inlined_copies(module->binary, region->address);
}

void plan_skip(const struct plan *plan, const struct module *module, const char *name,
	       const char *reason)
{
	plan->options.skip(plan->options.data, module, name, reason);
}

void sites_add(GPtrArray *sites, struct site *site)
{
	if (!g_ptr_array_find(sites, site, NULL))
		g_ptr_array_add(sites, site);
}
