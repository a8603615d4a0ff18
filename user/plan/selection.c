#include "plan/selection.h"

#include <inttypes.h>
#include <string.h>

#include "binary/name.h"
#include "model/error.h"
#include "plan/kinship.h"
#include "plan/selector.h"

struct selection {
	GPtrArray *include, *exclude; /* struct selector * */
};

/* What the selectors of one list find in one binary. */
struct search {
	const struct candidate *candidate;
	const struct symbol *symbols;
	size_t count;
	uint8_t *matches; /* enum match, for each symbol */
	GArray *nameless; /* uint64_t */
	bool found;
};

static bool add_selectors(GPtrArray *selectors, char *const *texts, GError **error)
{
	for (; texts && *texts; texts++) {
		struct selector *selector = selector_create(*texts, error);

		if (!selector)
			return false;
		g_ptr_array_add(selectors, selector);
	}
	return true;
}

struct selection *selection_create(char *const *include, char *const *exclude, GError **error)
{
	struct selection *selection = g_new0(struct selection, 1);

	selection->include = g_ptr_array_new_with_free_func((GDestroyNotify)selector_destroy);
	selection->exclude = g_ptr_array_new_with_free_func((GDestroyNotify)selector_destroy);
	if (!add_selectors(selection->include, include, error) ||
	    !add_selectors(selection->exclude, exclude, error)) {
		selection_destroy(selection);
		return NULL;
	}
	if (!selection->include->len) {
		struct selector *all = selector_create("*", NULL);

		all->executable_only = true;
		g_ptr_array_add(selection->include, all);
	}
	return selection;
}

void selection_destroy(struct selection *selection)
{
	if (!selection)
		return;
	g_ptr_array_unref(selection->include);
	g_ptr_array_unref(selection->exclude);
	g_free(selection);
}

static void note_miss(struct selector *selector, char *reason)
{
	g_free(selector->miss);
	selector->miss = reason;
}

static void note_cold(struct selector *selector, const struct symbol *symbol)
{
	note_miss(selector,
		  g_strdup_printf("%s is a part of %.*s, which is traced with it", symbol->name,
				  (int)name_split(symbol->name).length, symbol->name));
}

static void mark(struct search *search, struct selector *selector, size_t index, enum match match)
{
	search->matches[index] = MAX(search->matches[index], match);
	search->found = selector->matched = true;
}

static void search_by_name(struct search *search, struct selector *selector)
{
	g_autofree uint8_t *matches = g_malloc(search->count);
	enum match best = MATCH_GLOB;

	for (size_t i = 0; i < search->count; i++) {
		const struct symbol *symbol = &search->symbols[i];

		matches[i] = pattern_match_symbol(selector->name, symbol);
		if (matches[i] && symbol_is_cold(symbol)) {
			note_cold(selector, symbol);
			matches[i] = MATCH_NONE;
		}
		best = MAX(best, matches[i]);
	}
	/* Where `f(char*)` is a function's very name, it is not a glob as well. */
	for (size_t i = 0; i < search->count; i++)
		if (matches[i] == best)
			mark(search, selector, i, best);
}

/* Why no function starts at `address`, or NULL if one does. */
static char *refuse_address(struct binary *binary, uint64_t address)
{
	const char *module = binary_name(binary);
	struct range range;

	if (!binary_in_code(binary, address))
		return g_strdup_printf("%#" PRIx64 " is not in the code of %s; give the address "
				       "that objdump shows for the file",
				       address, module);
	if (binary_in_plt(binary, address))
		return g_strdup_printf(
			"%#" PRIx64 " is a PLT stub; select the function it leads to", address);
	if (!binary_range_at(binary, address, &range))
		return g_strdup_printf("no symbol or unwind entry of %s covers %#" PRIx64
				       ", so its instructions and its end are unknown",
				       module, address);
	if (range.start != address)
		return g_strdup_printf("%#" PRIx64 " is inside a function, perhaps inside an "
				       "instruction; that function starts at %s+%#" PRIx64,
				       address, module, range.start);
	return NULL;
}

static void search_by_address(struct search *search, struct selector *selector)
{
	struct binary *binary = search->candidate->binary;
	char *refusal = refuse_address(binary, selector->address);
	size_t before = binary_symbols_up_to(binary, selector->address);
	bool has_symbol = false;

	if (refusal) {
		note_miss(selector, refusal);
		return;
	}
	while (before-- && search->symbols[before].address == selector->address) {
		const struct symbol *symbol = &search->symbols[before];

		has_symbol |= !(symbol->flags & SYMBOL_IFUNC);
		if (symbol_is_cold(symbol))
			note_cold(selector, symbol);
		else if (!(symbol->flags & SYMBOL_IFUNC))
			mark(search, selector, before, MATCH_EXACT);
	}
	if (!has_symbol) {
		g_array_append_val(search->nameless, selector->address);
		search->found = selector->matched = true;
	}
}

static void search_init(struct search *search, const GPtrArray *selectors,
			const struct candidate *candidate)
{
	*search = (struct search){ .candidate = candidate };
	search->nameless = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (size_t i = 0; i < selectors->len; i++) {
		struct selector *selector = selectors->pdata[i];

		if (!selector_applies(selector, candidate))
			continue;
		selector->module_matched = true;
		if (!search->matches) {
			search->symbols = binary_symbols(candidate->binary, &search->count);
			search->matches = g_malloc0(search->count + 1);
		}
		if (selector->name)
			search_by_name(search, selector);
		else
			search_by_address(search, selector);
	}
}

static void search_deinit(struct search *search)
{
	g_array_unref(search->nameless);
	g_free(search->matches);
}

static struct choice *choice_create(struct binary *binary)
{
	struct choice *choice = g_new0(struct choice, 1);

	choice->region.kind = REGION_FUNCTION;
	choice->region.module = g_strdup(binary_name(binary));
	choice->region.build_id = g_strdup(binary_build_id(binary));
	choice->entries = g_array_new(FALSE, FALSE, sizeof(struct choice_entry));
	choice->symbols = g_ptr_array_new();
	return choice;
}

static void choice_destroy(void *data)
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
	const struct search *search = data;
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

static void name_choice(struct choice *choice, struct search *search)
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

/* A nameless variant of an IFUNC stands for that IFUNC. */
static void adopt_variants(struct search *search, const struct kinship *kinship)
{
	uint32_t ifunc;

	for (size_t i = search->nameless->len; i-- > 0;) {
		if (kinship_find_chooser(kinship, g_array_index(search->nameless, uint64_t, i),
					 &ifunc)) {
			search->matches[ifunc] = MATCH_EXACT;
			g_array_remove_index(search->nameless, i);
		}
	}
}

static void choose_named(struct search *wanted, struct search *unwanted, GPtrArray *choices)
{
	struct kinship *kinship = kinship_create(wanted->candidate);
	g_autofree bool *settled = g_new0(bool, wanted->count + 1);

	adopt_variants(wanted, kinship);
	adopt_variants(unwanted, kinship);
	for (uint32_t i = 0; i < unwanted->count; i++)
		if (unwanted->matches[i])
			settled[kinship_head(kinship, i)] = true;
	for (uint32_t i = 0; i < wanted->count; i++) {
		if (!wanted->matches[i] || settled[kinship_head(kinship, i)])
			continue;

		struct choice *choice = choice_create(wanted->candidate->binary);

		settled[kinship_head(kinship, i)] = true;
		kinship_describe(kinship, i, choice);
		name_choice(choice, wanted);
		g_ptr_array_add(choices, choice);
	}
	kinship_destroy(kinship);
}

/* The name that a program was started by is the one that its user knows. */
static const char *candidate_name(const struct candidate *candidate)
{
	const char *name = candidate->executable ? candidate->program_name : NULL;

	return name && *name && !strpbrk(name, ": /") ? name : binary_name(candidate->binary);
}

static void choose_nameless(const struct search *wanted, const struct search *unwanted,
			    GPtrArray *choices)
{
	g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
	struct binary *binary = wanted->candidate->binary;

	for (size_t i = 0; i < unwanted->nameless->len; i++)
		g_hash_table_add(settled, (void *)g_array_index(unwanted->nameless, uint64_t, i));
	for (size_t i = 0; i < wanted->nameless->len; i++) {
		struct choice_entry entry = { g_array_index(wanted->nameless, uint64_t, i), false };

		if (!g_hash_table_add(settled, (void *)entry.address))
			continue;

		struct choice *choice = choice_create(binary);

		choice->region.name = g_strdup_printf(
			"%s+%#" PRIx64, candidate_name(wanted->candidate), entry.address);
		choice->region.address = entry.address;
		choice->named = true;
		g_array_append_val(choice->entries, entry);
		g_ptr_array_add(choices, choice);
	}
}

GPtrArray *selection_choose(struct selection *selection, const struct candidate *candidate)
{
	GPtrArray *choices = g_ptr_array_new_with_free_func(choice_destroy);
	struct search wanted, unwanted;

	search_init(&wanted, selection->include, candidate);
	if (wanted.found) {
		search_init(&unwanted, selection->exclude, candidate);
		choose_named(&wanted, &unwanted, choices);
		choose_nameless(&wanted, &unwanted, choices);
		search_deinit(&unwanted);
	}
	search_deinit(&wanted);
	return choices;
}

static bool selector_covers(struct selector *selector, const struct choice *choice)
{
	for (size_t i = 0; selector->name && i < choice->symbols->len; i++)
		if (pattern_match_symbol(selector->name, choice->symbols->pdata[i]))
			return true;
	for (size_t i = 0; !selector->name && i < choice->entries->len; i++)
		if (g_array_index(choice->entries, struct choice_entry, i).address ==
		    selector->address)
			return true;
	return false;
}

static bool any_covers(const GPtrArray *selectors, const struct candidate *candidate,
		       const struct choice *choice)
{
	bool covered = false;

	for (size_t i = 0; i < selectors->len; i++) {
		struct selector *selector = selectors->pdata[i];

		if (selector_covers(selector, choice) && selector_applies(selector, candidate))
			covered = selector->matched = true;
	}
	return covered;
}

bool selection_covers(struct selection *selection, const struct candidate *candidate,
		      const struct choice *choice)
{
	return any_covers(selection->include, candidate, choice) &&
	       !any_covers(selection->exclude, candidate, choice);
}

bool selection_check(struct selection *selection, const GPtrArray *binaries, const char *target,
		     const char *list_target, GError **error)
{
	enum {
		EXPLAINED_LIMIT = 5
	};
	g_autoptr(GString) message = g_string_new(NULL);
	size_t missed = 0;

	for (size_t i = 0; i < selection->include->len; i++) {
		struct selector *selector = selection->include->pdata[i];

		if (selector->matched || ++missed > EXPLAINED_LIMIT)
			continue;
		if (message->len)
			g_string_append_c(message, '\n');
		selector_explain(selector, binaries, target, list_target, message);
	}
	if (missed > EXPLAINED_LIMIT)
		g_string_append_printf(message, "\n%zu more selectors match nothing",
				       missed - EXPLAINED_LIMIT);
	return !missed || fail(error, ERROR_NO_MATCH, "%s", message->str);
}
