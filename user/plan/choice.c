#include "plan/choice.h"

#include <inttypes.h>
#include <string.h>

#include "binary/name.h"
#include "plan/pattern.h"

struct choice *choice_create(struct binary *binary)
{
	struct choice *choice = g_new0(struct choice, 1);

	choice->region.kind = REGION_FUNCTION;
	choice->region.module = g_strdup(binary_name(binary));
	choice->region.build_id = g_strdup(binary_build_id(binary));
	choice->entries = g_array_new(FALSE, FALSE, sizeof(struct choice_entry));
	choice->symbols = g_ptr_array_new();
	return choice;
}

void choice_destroy(void *data)
{
	struct choice *choice = data;

	region_deinit(&choice->region);
	g_array_unref(choice->entries);
	g_ptr_array_unref(choice->symbols);
	g_free(choice->refusal);
	g_free(choice);
}

/* The name that was asked for comes first, then the one that callers know. */
static int compare_names(const void *left, const void *right, void *data)
{
	const struct symbol *a = *(const struct symbol *const *)left;
	const struct symbol *b = *(const struct symbol *const *)right;
	const struct symbol_matches *search = data;
	const int64_t orders[] = {
		search->matches[b - search->symbols] - search->matches[a - search->symbols],
		(int64_t)(b->flags & SYMBOL_EXPORTED) - (a->flags & SYMBOL_EXPORTED),
		(int64_t)(a->flags & SYMBOL_OLD_VERSION) - (b->flags & SYMBOL_OLD_VERSION),
		(int64_t)(b->flags & SYMBOL_IFUNC) - (a->flags & SYMBOL_IFUNC),
		(int64_t)(strspn(a->name, "_") - strspn(b->name, "_")),
		(int64_t)(strlen(a->name) - strlen(b->name)),
		strcmp(a->name, b->name),
		a - b,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
		if (orders[i])
			return orders[i] < 0 ? -1 : 1;
	return 0;
}

void choice_name(struct choice *choice, struct symbol_matches *search)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) stem = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	g_ptr_array_sort_with_data(choice->symbols, compare_names, search);
	for (size_t i = 0; i < choice->symbols->len; i++) {
		symbol_stem(choice->symbols->pdata[i], stem);
		name_demangle(stem->str, NAME_FULL, text);
		if (!g_hash_table_contains(seen, text->str)) {
			g_ptr_array_add(names, g_strdup(text->str));
			g_hash_table_add(seen, names->pdata[names->len - 1]);
		}
	}
	choice->region.name = g_ptr_array_steal_index(names, 0);
	if (names->len) {
		g_ptr_array_add(names, NULL);
		choice->region.aliases = (char **)g_ptr_array_steal(names, NULL);
	}

	const struct symbol *first = choice->symbols->pdata[0];

	choice->named = search->matches[first - search->symbols] == MATCH_EXACT;
	choice->region.address = first->address;
	if (first->flags & SYMBOL_IFUNC && choice->entries->len)
		choice->region.address =
			g_array_index(choice->entries, struct choice_entry, 0).address;
}

/* The name that a program was started by is the one that its user knows. */
static const char *candidate_name(const struct candidate *candidate)
{
	const char *name = candidate->executable ? candidate->program_name : NULL;

	return name && *name && !strpbrk(name, ": /") ? name : binary_name(candidate->binary);
}

struct choice *choice_create_nameless(const struct candidate *candidate, uint64_t address)
{
	struct choice *choice = choice_create(candidate->binary);

	choice->region.name = g_strdup_printf("%s+%#" PRIx64, candidate_name(candidate), address);
	choice->region.address = address;
	choice->named = true;
	g_array_append_vals(choice->entries, &(struct choice_entry){ .address = address }, 1);
	return choice;
}

/* V8 copies its builtins to other memory, where the kernel would not know our breakpoints. */
const char *choice_refusal(const struct choice *choice)
{
	if (!choice->refusal && g_str_has_prefix(choice->region.name, "Builtins_"))
		return "V8 may copy its builtins, and a probe would go with them";
	for (guint i = 0; !choice->refusal && choice->symbols && i < choice->symbols->len; i++)
		if (((const struct symbol *)choice->symbols->pdata[i])->flags & SYMBOL_GO_ASSEMBLY)
			return "it is Go assembly, which does not say what goroutine it runs in";
	return choice->refusal;
}
