#include "capture/rules/variables.h"

struct entry {
	struct variable_place place;
	struct value value;
};

static void clear_value(void *data)
{
	struct value *value = data;

	g_free((char *)value->text);
	*value = (struct value){ 0 };
}

static void entry_destroy(void *entry)
{
	clear_value(&((struct entry *)entry)->value);
	g_free(entry);
}

static guint hash_place(const void *data)
{
	const struct variable_place *place = data;

	return (place->key + (place->process << 20) + place->variable) * 0x9e3779b97f4a7c15 >> 32;
}

static gboolean places_equal(const void *left, const void *right)
{
	const struct variable_place *a = left, *b = right;

	return a->key == b->key && a->process == b->process && a->variable == b->variable;
}

void variables_init(struct variables *variables, size_t count)
{
	variables->count = count;
	variables->scalars = g_array_new(FALSE, TRUE, sizeof(struct value));
	g_array_set_clear_func(variables->scalars, clear_value);
	for (int i = 0; i < 2; i++)
		variables->tables[i] =
			g_hash_table_new_full(hash_place, places_equal, entry_destroy, NULL);
}

void variables_deinit(struct variables *variables)
{
	g_array_unref(variables->scalars);
	for (int i = 0; i < 2; i++)
		g_hash_table_unref(variables->tables[i]);
}

struct value variables_get(const struct variables *variables, const struct variable_place *place)
{
	size_t index = place->thread * variables->count + place->variable;

	if (!place->keyed && index < variables->scalars->len)
		return g_array_index(variables->scalars, struct value, index);
	for (int i = 0; place->keyed && i < 2; i++) {
		const struct entry *entry = g_hash_table_lookup(variables->tables[i], place);

		if (entry)
			return entry->value;
	}
	return (struct value){ 0 };
}

static void set_entry(struct variables *variables, const struct entry *entry)
{
	GHashTable *older = variables->tables[1];

	g_hash_table_remove(older, entry);
	if (entry->value.kind == VALUE_UNSET) {
		g_hash_table_remove(variables->tables[0], entry);
		return;
	}
	if (g_hash_table_size(variables->tables[0]) == TABLE_ENTRY_LIMIT) {
		g_hash_table_remove_all(older);
		variables->tables[1] = variables->tables[0];
		variables->tables[0] = older;
	}
	g_hash_table_add(variables->tables[0], g_memdup2(entry, sizeof(*entry)));
}

void variables_set(struct variables *variables, const struct variable_place *place,
		   struct value value)
{
	size_t index = place->thread * variables->count + place->variable;

	if (value.kind == VALUE_TEXT)
		value.text = g_strndup(value.text, strnlen(value.text, TEXT_BYTES));
	else if (value.kind != VALUE_NUMBER || !value.number)
		value = (struct value){ 0 };
	if (place->keyed) {
		set_entry(variables, &(struct entry){ *place, value });
		return;
	}
	if (index >= variables->scalars->len)
		g_array_set_size(variables->scalars, (place->thread + 1) * variables->count);
	clear_value(&g_array_index(variables->scalars, struct value, index));
	g_array_index(variables->scalars, struct value, index) = value;
}

void variables_clear_thread(struct variables *variables, uint32_t thread)
{
	size_t first = thread * variables->count;

	for (size_t i = 0; first < variables->scalars->len && i < variables->count; i++)
		clear_value(&g_array_index(variables->scalars, struct value, first + i));
}

void variables_clear(struct variables *variables)
{
	g_array_set_size(variables->scalars, 0);
	for (int i = 0; i < 2; i++)
		g_hash_table_remove_all(variables->tables[i]);
}
