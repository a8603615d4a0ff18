#include "plan/routes.h"

struct caller_index {
	GHashTable *functions; /* arrays of struct call_site, by the start of their function */
	/* Arrays of return addresses, by the callee's address and by its name. NULL until read. */
	GHashTable *by_address, *by_name;
};

static struct caller_index *index_of(struct module *module)
{
	if (!module->callers) {
		module->callers = g_new0(struct caller_index, 1);
		module->callers->functions =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	}
	return module->callers;
}

void caller_index_destroy(struct caller_index *index)
{
	if (!index)
		return;
	g_hash_table_unref(index->functions);
	g_clear_pointer(&index->by_address, g_hash_table_unref);
	g_clear_pointer(&index->by_name, g_hash_table_unref);
	g_free(index);
}

const struct call_site *routes_call_at(struct plan *plan, struct module *module, uint64_t address)
{
	struct caller_index *index = index_of(module);
	struct range range;

	if (!binary_range_at(module->binary, address - 1, &range))
		return NULL;
	GArray *calls = g_hash_table_lookup(index->functions, GSIZE_TO_POINTER(range.start));

	if (!calls) {
		calls = g_array_new(FALSE, FALSE, sizeof(struct call_site));
		callers_list(module->binary, range.start, &plan->options.traits, calls);
		g_hash_table_insert(index->functions, GSIZE_TO_POINTER(range.start), calls);
	}
	for (guint i = 0; i < calls->len; i++)
		if (g_array_index(calls, struct call_site, i).return_address == address)
			return &g_array_index(calls, struct call_site, i);
	return NULL;
}

static GArray *new_addresses(void)
{
	return g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

static void note_call(void *data, uint64_t return_address, uint64_t target, const char *import)
{
	struct caller_index *index = data;
	GArray *addresses =
		import ? g_hash_table_lookup(index->by_name, import)
		       : g_hash_table_lookup(index->by_address, GSIZE_TO_POINTER(target));

	if (!addresses && import)
		g_hash_table_insert(index->by_name, (gpointer)import, addresses = new_addresses());
	if (addresses)
		g_array_append_val(addresses, return_address);
}

void routes_scan(struct plan *plan, struct module *module)
{
	struct caller_index *index = index_of(module);

	if (index->by_address)
		return;
	index->by_address = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	index->by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	for (guint i = 0; i < plan->units->len; i++) {
		const struct unit *unit = plan->units->pdata[i];

		for (guint j = 0;
		     unit->module == module && unit->knows_caller && j < unit->entries->len; j++)
			g_hash_table_insert(index->by_address,
					    GSIZE_TO_POINTER(g_array_index(unit->entries,
									   struct choice_entry, j)
								     .address),
					    new_addresses());
	}
	callers_scan(module->binary, note_call, index);
}

static void append_found(GArray *addresses, GHashTable *table, gconstpointer key)
{
	const GArray *found = g_hash_table_lookup(table, key);

	if (found)
		g_array_append_vals(addresses, found->data, found->len);
}

/* A tap gives only an address, so its names are those that the binary has there. */
static void append_by_address(GArray *addresses, GHashTable *by_name, const struct unit *unit)
{
	struct binary *binary = unit->module->binary;
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (guint i = 0; i < unit->entries->len; i++) {
		uint64_t address = g_array_index(unit->entries, struct choice_entry, i).address;

		for (size_t j = binary_symbols_up_to(binary, address);
		     j-- > 0 && symbols[j].address == address;)
			append_found(addresses, by_name, symbols[j].name);
	}
}

void routes_static_callers(struct plan *plan, struct module *module, const struct unit *unit,
			   GArray *addresses)
{
	struct caller_index *index = index_of(module);

	routes_scan(plan, module);
	for (guint i = 0; unit->module == module && i < unit->entries->len; i++)
		append_found(addresses, index->by_address,
			     GSIZE_TO_POINTER(
				     g_array_index(unit->entries, struct choice_entry, i).address));
	if (!unit->symbols)
		append_by_address(addresses, index->by_name, unit);
	for (guint i = 0; unit->symbols && i < unit->symbols->len; i++)
		append_found(addresses, index->by_name,
			     ((const struct symbol *)unit->symbols->pdata[i])->name);
}
