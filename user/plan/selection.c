#include "plan/selection.h"

#include <inttypes.h>
#include <string.h>

#include "binary/name.h"
#include "model/error.h"
#include "plan/choice.h"
#include "plan/kinship.h"
#include "plan/selector.h"

#define FEW_SELECTORS 3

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

/* One selector by name, during a search. */
struct seeker {
	struct sketch sketch;
	struct selector *selector;
	enum match best;
	GArray *found; /* uint32_t: the symbols that match that well */
};

static void try_symbol(const struct search *search, struct seeker *seeker, uint32_t index)
{
	const struct symbol *symbol = &search->symbols[index];
	enum match match = pattern_match_symbol(seeker->selector->name, symbol);

	if (match && symbol->flags & SYMBOL_COLD) {
		note_cold(seeker->selector, symbol);
		return;
	}
	/* Where `f(char*)` is a function's very name, it is not a glob as well. */
	if (match > seeker->best) {
		seeker->best = match;
		g_array_set_size(seeker->found, 0);
	}
	if (match == seeker->best)
		g_array_append_val(seeker->found, index);
}

/* Sketching a name takes as long as trying a few selectors on it. */
static void search_by_names(struct search *search, struct seeker *seekers, size_t count)
{
	bool sketched = count > FEW_SELECTORS;

	for (uint32_t i = 0; count && i < search->count; i++) {
		struct sketch sketch = { 0 };

		if (sketched)
			sketch_add(&sketch, search->symbols[i].name);
		for (size_t j = 0; j < count; j++)
			if (!sketched || sketch_has(&sketch, &seekers[j].sketch))
				try_symbol(search, &seekers[j], i);
	}
	for (struct seeker *seeker = seekers; seeker < seekers + count; seeker++) {
		for (guint i = 0; i < seeker->found->len; i++)
			mark(search, seeker->selector, g_array_index(seeker->found, uint32_t, i),
			     seeker->best);
		g_array_unref(seeker->found);
	}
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
		if (symbol->flags & SYMBOL_COLD)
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
	g_autofree struct seeker *seekers = g_new(struct seeker, selectors->len + 1);
	size_t count = 0;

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
			seekers[count++] =
				(struct seeker){ pattern_sketch(selector->name), selector,
						 MATCH_GLOB,
						 g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
		else
			search_by_address(search, selector);
	}
	search_by_names(search, seekers, count);
}

static void search_deinit(struct search *search)
{
	g_array_unref(search->nameless);
	g_free(search->matches);
}

/* A nameless variant of an IFUNC stands for that IFUNC. */
static void adopt_variants(struct search *search, const struct kinship *kinship)
{
	uint32_t ifunc;

	for (size_t i = search->matches ? search->nameless->len : 0; i-- > 0;) {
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
	bool *settled = g_new0(bool, wanted->count + 1);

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
		choice_name(choice, &(struct symbol_matches){ wanted->symbols, wanted->matches });
		g_ptr_array_add(choices, choice);
	}
	g_free(settled);
	kinship_destroy(kinship);
}

static void choose_nameless(const struct search *wanted, const struct search *unwanted,
			    GPtrArray *choices)
{
	g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < unwanted->nameless->len; i++)
		g_hash_table_add(settled, (void *)g_array_index(unwanted->nameless, uint64_t, i));
	for (size_t i = 0; i < wanted->nameless->len; i++) {
		uint64_t address = g_array_index(wanted->nameless, uint64_t, i);

		if (!g_hash_table_add(settled, (void *)address))
			continue;
		g_ptr_array_add(choices, choice_create_nameless(wanted->candidate, address));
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
