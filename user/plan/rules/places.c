#include "plan/rules/places.h"

#include <inttypes.h>
#include <string.h>

#include "binary/name.h"
#include "binary/rtti.h"
#include "binary/x86_64/callbacks.h"
#include "binary/x86_64/insn.h"

#define PADDING_SEARCH_LIMIT 256

struct class
{
	uint64_t vtable;
	GPtrArray *lineage; /* its own mangled name, then those of its primary bases */
};

static const char *const pair_suffixes[][2] = {
	{ "__start", "__done" },
	{ "__begin", "__end" },
	{ "__entry", "__return" },
};

static void clear_place(void *data)
{
	struct place *place = data;

	region_deinit(&place->region);
	g_clear_pointer(&place->entries, g_array_unref);
	g_free(place->refusal);
}

GArray *places_create(void)
{
	GArray *places = g_array_new(FALSE, FALSE, sizeof(struct place));

	g_array_set_clear_func(places, clear_place);
	return places;
}

void finder_deinit(struct finder *finder)
{
	g_clear_pointer(&finder->classes, g_array_unref);
	g_clear_pointer(&finder->spare, g_hash_table_unref);
}

static GHashTable *addresses_of(const GArray *places)
{
	GHashTable *addresses = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < places->len; i++)
		g_hash_table_add(addresses,
				 (void *)g_array_index(places, struct place, i).region.address);
	return addresses;
}

void find_functions(struct finder *finder, struct selection *selection, GArray *places)
{
	g_autoptr(GPtrArray) choices = selection_choose(selection, finder->candidate);
	g_autoptr(GHashTable) taken = addresses_of(places);

	for (size_t i = 0; i < choices->len; i++) {
		const struct choice *choice = choices->pdata[i];

		if (g_hash_table_contains(taken, (void *)choice->region.address))
			continue;

		struct place place = { .entries = g_array_ref(choice->entries),
				       .refusal = g_strdup(choice->refusal) };

		region_copy(&place.region, &choice->region);
		g_array_append_val(places, place);
	}
}

static const struct symbol *symbol_at(struct binary *binary, uint64_t address)
{
	size_t count, before = binary_symbols_up_to(binary, address);
	const struct symbol *symbols = binary_symbols(binary, &count), *best = NULL;

	while (before-- && symbols[before].address == address)
		if (!best || strlen(symbols[before].name) <= strlen(best->name))
			best = &symbols[before];
	return best;
}

void describe_address(struct binary *binary, uint64_t address, struct region *region)
{
	g_autoptr(GString) stem = g_string_new(NULL);
	GString *name = g_string_new(NULL);
	struct range range = { .start = address };

	binary_range_at(binary, address, &range);

	const struct symbol *symbol = symbol_at(binary, range.start);

	if (symbol) {
		symbol_stem(symbol, stem);
		name_demangle(stem->str, NAME_FULL, name);
	} else {
		g_string_printf(name, "%s+%#" PRIx64, binary_name(binary), range.start);
	}
	*region = (struct region){ .name = g_string_free(name, FALSE),
				   .module = g_strdup(binary_name(binary)),
				   .build_id = g_strdup(binary_build_id(binary)),
				   .address = range.start };
}

static struct place *add_function(struct binary *binary, uint64_t address, GArray *places)
{
	struct place place = { .entries = g_array_new(FALSE, FALSE, sizeof(struct choice_entry)) };

	describe_address(binary, address, &place.region);
	g_array_append_vals(place.entries, &(struct choice_entry){ .address = address }, 1);
	if (place.region.address != address)
		place.refusal = g_strdup("it begins inside another function");
	g_array_append_val(places, place);
	return &g_array_index(places, struct place, places->len - 1);
}

static void clear_class(void *class)
{
	g_ptr_array_unref(((struct class *)class)->lineage);
}

static int compare_depths(const void *left, const void *right)
{
	return (int)((const struct class *)left)->lineage->len -
	       (int)((const struct class *)right)->lineage->len;
}

/* Bases come first, so that an inherited function is named after the class that defines it. */
static const GArray *classes_of(struct finder *finder)
{
	struct binary *binary = finder->candidate->binary;

	if (finder->classes)
		return finder->classes;

	g_autoptr(GArray) vtables = rtti_vtables(binary);

	finder->classes = g_array_new(FALSE, FALSE, sizeof(struct class));
	g_array_set_clear_func(finder->classes, clear_class);
	for (size_t i = 0; i < vtables->len; i++) {
		struct vtable *vtable = &g_array_index(vtables, struct vtable, i);
		struct class class = { vtable->address,
				       rtti_primary_bases(binary, vtable->address) };

		g_ptr_array_insert(class.lineage, 0, g_steal_pointer(&vtable->type));
		g_array_append_val(finder->classes, class);
	}
	g_array_sort(finder->classes, compare_depths);
	return finder->classes;
}

static bool class_matches(const struct class *class, const struct pattern *pattern, GString *text)
{
	for (size_t i = 0; i < class->lineage->len; i++) {
		if (!pattern_may_match(pattern, class->lineage->pdata[i]))
			continue;
		name_demangle(class->lineage->pdata[i], NAME_OF_TYPE, text);
		if (pattern_match(pattern, text->str))
			return true;
		strip_templates(text);
		if (pattern_match(pattern, text->str))
			return true;
	}
	return false;
}

static bool is_named(struct binary *binary, uint64_t address, struct pattern *pattern)
{
	size_t count, before = binary_symbols_up_to(binary, address);
	const struct symbol *symbols = binary_symbols(binary, &count);

	while (before-- && symbols[before].address == address)
		if (pattern_match_symbol(pattern, &symbols[before]))
			return true;
	return false;
}

static bool slot_holds(struct binary *binary, struct pointer slot, struct pattern *method)
{
	return slot.name ? pattern_match_symbol(method, &(struct symbol){ .name = slot.name }) !=
				   MATCH_NONE
			 : is_named(binary, slot.target, method);
}

static bool lies_within(struct binary *binary, uint64_t address, struct pattern *function)
{
	struct range range;

	return !function || (binary_range_at(binary, address, &range) &&
			     is_named(binary, range.start, function));
}

/* `tables` are the slots of each class that matches. */
static size_t derive_slot(struct binary *binary, const GPtrArray *tables, struct pattern *method)
{
	for (size_t i = 0; i < tables->len; i++) {
		const GArray *slots = tables->pdata[i];

		for (size_t j = 0; j < slots->len; j++)
			if (slot_holds(binary, g_array_index(slots, struct pointer, j), method))
				return j;
	}
	return SIZE_MAX;
}

void find_virtuals(struct finder *finder, const struct point *point, GArray *places)
{
	struct binary *binary = finder->candidate->binary;
	const GArray *classes = classes_of(finder);
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GHashTable) taken = addresses_of(places);
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < classes->len; i++) {
		const struct class *class = &g_array_index(classes, struct class, i);

		if (!class_matches(class, point->selector->name, text))
			continue;
		g_ptr_array_add(names, class->lineage->pdata[0]);
		g_ptr_array_add(tables, g_array_new(FALSE, FALSE, sizeof(struct pointer)));
		rtti_slots(binary, class->vtable, tables->pdata[tables->len - 1]);
	}

	size_t slot = point->detail ? derive_slot(binary, tables, point->detail) : point->number;

	for (size_t i = 0; i < tables->len; i++) {
		const GArray *slots = tables->pdata[i];
		uint64_t address =
			slot < slots->len ? g_array_index(slots, struct pointer, slot).target : 0;

		if (!address || binary_in_plt(binary, address) ||
		    !g_hash_table_add(taken, (void *)address))
			continue;

		struct region *region = &add_function(binary, address, places)->region;

		name_demangle(names->pdata[i], NAME_OF_TYPE, text);
		g_free(region->name);
		region->name = g_strdup(text->str);
	}
}

static GArray *find_receivers(struct binary *binary, struct pattern *pattern)
{
	GArray *receivers = g_array_new(FALSE, FALSE, sizeof(struct receiver));
	size_t count;
	const struct import *imports = binary_imports(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (pattern_match_symbol(pattern, &(struct symbol){ .name = imports[i].name }))
			g_array_append_vals(receivers, &(struct receiver){ imports[i].slot, true },
					    1);

	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (pattern_match_symbol(pattern, &symbols[i]))
			g_array_append_vals(receivers,
					    &(struct receiver){ symbols[i].address, false }, 1);
	return receivers;
}

void find_passed(struct finder *finder, const struct point *point, GArray *places)
{
	struct binary *binary = finder->candidate->binary;
	g_autoptr(GArray) receivers = find_receivers(binary, point->selector->name);
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) taken = addresses_of(places);
	GHashTableIter iterator;
	void *address;

	find_callbacks(binary, receivers, point->number, functions);
	g_hash_table_iter_init(&iterator, functions);
	while (g_hash_table_iter_next(&iterator, &address, NULL))
		if (!g_hash_table_contains(taken, address) &&
		    !binary_in_plt(binary, (uint64_t)address))
			add_function(binary, (uint64_t)address, places);
}

/* The name that `probe` shares with its partner among `names`, if it is at `role`'s end. */
static char *pair_name(const struct usdt_probe *probe, enum stage_role role, GHashTable *names)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pair_suffixes); i++) {
		if (!g_str_has_suffix(probe->name, pair_suffixes[i][role]))
			continue;

		size_t length = strlen(probe->name) - strlen(pair_suffixes[i][role]);
		g_autofree char *stem = g_strndup(probe->name, length);
		g_autofree char *partner = g_strconcat(stem, pair_suffixes[i][!role], NULL);

		if (g_hash_table_contains(names, partner))
			return g_steal_pointer(&stem);
	}
	return NULL;
}

void find_probes(struct finder *finder, const struct point *point, bool paired,
		 enum stage_role role, GArray *places)
{
	struct binary *binary = finder->candidate->binary;
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) taken = addresses_of(places);
	size_t count;
	const struct usdt_probe *probes = binary_probes(binary, &count);

	for (size_t i = 0; paired && i < count; i++)
		g_hash_table_add(names, (char *)probes[i].name);
	for (const struct usdt_probe *probe = probes; count--; probe++) {
		g_autofree char *name =
			paired ? pair_name(probe, role, names) : g_strdup(probe->name);

		if (!name || !pattern_match(point->detail, probe->provider) ||
		    !pattern_match(point->selector->name, name) ||
		    !lies_within(binary, probe->address, point->within) ||
		    !g_hash_table_add(taken, (void *)probe->address))
			continue;

		struct place place = { .probe = probe, .refusal = g_strdup(probe->refusal) };

		place.region.name = g_steal_pointer(&name);
		place.region.module = g_strdup(binary_name(binary));
		place.region.address = probe->address;
		g_array_append_val(places, place);
	}
}

uint64_t finder_spare_site(struct finder *finder, uint64_t address)
{
	struct binary *binary = finder->candidate->binary;
	const struct code_traits traits = { 0 };
	uint64_t at = address;
	struct range range;

	if (!finder->spare)
		finder->spare = g_hash_table_new(NULL, NULL);
	/* Look through the padding between the functions that follow. */
	for (int i = 0; i < PADDING_SEARCH_LIMIT; i++) {
		struct insn insn;

		if (binary_range_at(binary, at, &range))
			at = range.end;
		else if (!insn_decode_run(&insn, 1, binary, at, &traits) ||
			 g_strcmp0(code_mnemonic(&(struct code_site){ .mnemonic = insn.mnemonic }),
				   "nop") != 0)
			break;
		else if (insn.probe != PROBE_REFUSED && g_hash_table_add(finder->spare, (void *)at))
			return at;
		else
			at = insn_end(&insn);
	}
	return address;
}
