#include "plan/kinship.h"

#include <string.h>

#include "binary/name.h"
#include "binary/x86_64/code.h"
#include "binary/x86_64/ifunc.h"
#include "plan/pattern.h"

/* Disjoint sets, each also a ring through `next`. */
struct member {
	uint32_t parent, next;
};

struct kinship {
	const struct candidate *candidate;
	const struct symbol *symbols;
	size_t count;
	struct member *members;
	GHashTable *variants; /* a resolver's address to a GArray of uint64_t */
	GHashTable *choosers; /* a variant's address to the index of its IFUNC */
};

uint32_t kinship_head(struct kinship *kinship, uint32_t symbol)
{
	struct member *members = kinship->members;

	while (members[symbol].parent != symbol) {
		members[symbol].parent = members[members[symbol].parent].parent;
		symbol = members[symbol].parent;
	}
	return symbol;
}

static void unite(struct kinship *kinship, uint32_t a, uint32_t b)
{
	struct member *members = kinship->members;

	a = kinship_head(kinship, a);
	b = kinship_head(kinship, b);
	if (a == b)
		return;

	uint32_t next = members[a].next;

	members[a].next = members[b].next;
	members[b].next = next;
	members[MAX(a, b)].parent = MIN(a, b);
}

/* An IFUNC has its resolver's address, but is not that function. */
static void unite_aliases(struct kinship *kinship)
{
	uint32_t latest[2] = { UINT32_MAX, UINT32_MAX };

	for (uint32_t i = 0; i < kinship->count; i++) {
		const struct symbol *symbol = &kinship->symbols[i];
		uint32_t *other = &latest[!!(symbol->flags & SYMBOL_IFUNC)];

		if (symbol->flags & SYMBOL_COLD)
			continue;
		if (*other != UINT32_MAX && kinship->symbols[*other].address == symbol->address)
			unite(kinship, *other, i);
		*other = i;
	}
}

/* Whether the name is one function's in the whole program, as that of a C++ inline function is. */
static bool is_program_wide(const char *raw)
{
	return name_is_mangled(raw) && !g_str_has_prefix(raw, "_ZL") &&
	       !strstr(raw, "_GLOBAL__N") && !g_str_has_prefix(raw, "_ZZ");
}

/* The name without the suffixes of a clone, but with those that tell static functions apart. */
static char *family_name(const struct symbol *symbol)
{
	struct name_parts parts = name_split(symbol->name);
	const char *unique = strstr(symbol->name + parts.length, ".__uniq.");
	size_t extra = unique ? 8 + strspn(unique + 8, "0123456789") : 0;

	return g_strdup_printf("%.*s%.*s", (int)parts.length, symbol->name, (int)extra,
			       unique ? unique : "");
}

/* Of the symbols of one family name, the one that `clone` was made from, or an earlier clone. */
static uint32_t find_original(const struct kinship *kinship, const GArray *family, uint32_t clone)
{
	const struct symbol *own = &kinship->symbols[clone];
	bool wide = is_program_wide(own->name);
	uint32_t best = clone;
	int best_rank = 0;

	for (size_t i = 0; i < family->len; i++) {
		uint32_t index = g_array_index(family, uint32_t, i);
		const struct symbol *other = &kinship->symbols[index];
		bool same_unit = other->unit == own->unit;
		int rank = other->flags & SYMBOL_CLONE ? same_unit || wide
			   : same_unit		       ? 3
						       : 2 * !other->unit;

		if (rank > best_rank) {
			best = index;
			best_rank = rank;
		}
	}
	return best;
}

static void unite_family(struct kinship *kinship, const GArray *family)
{
	uint32_t exported = UINT32_MAX;

	for (size_t i = 0; i < family->len; i++) {
		uint32_t index = g_array_index(family, uint32_t, i);
		const struct symbol *symbol = &kinship->symbols[index];

		if (symbol->flags & SYMBOL_CLONE) {
			unite(kinship, index, find_original(kinship, family, index));
		} else if (symbol->flags & SYMBOL_EXPORTED) {
			exported = MIN(exported, index);
			unite(kinship, index, exported);
		}
	}
}

/* Only the few names that have a clone or an old version need be looked up. */
static void unite_namesakes(struct kinship *kinship)
{
	enum {
		FAMILY_LIMIT = 4096
	};
	g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							       (GDestroyNotify)g_array_unref);
	GHashTableIter iterator;
	void *value;

	for (uint32_t i = 0; i < kinship->count; i++) {
		const struct symbol *symbol = &kinship->symbols[i];

		if (symbol->flags & (SYMBOL_CLONE | SYMBOL_OLD_VERSION))
			g_hash_table_insert(families, family_name(symbol),
					    g_array_new(FALSE, FALSE, sizeof(uint32_t)));
	}
	for (uint32_t i = 0; g_hash_table_size(families) && i < kinship->count; i++) {
		const struct symbol *symbol = &kinship->symbols[i];

		if (symbol->flags & (SYMBOL_GO | SYMBOL_COLD))
			continue;

		g_autofree char *name =
			symbol->flags & SYMBOL_SUFFIXED ? family_name(symbol) : NULL;
		GArray *family = g_hash_table_lookup(families, name ? name : symbol->name);

		if (family && family->len < FAMILY_LIMIT)
			g_array_append_val(family, i);
	}
	g_hash_table_iter_init(&iterator, families);
	while (g_hash_table_iter_next(&iterator, NULL, &value))
		unite_family(kinship, value);
}

/* Until the loader has filled it, a slot holds an address that starts no function. */
static bool read_chosen(const struct candidate *candidate, uint64_t resolver, uint64_t *address)
{
	struct range range;
	uint64_t slot;

	return candidate->read_slot && binary_ifunc_slot(candidate->binary, resolver, &slot) &&
	       candidate->read_slot(candidate->data, slot, address) && *address != resolver &&
	       !binary_in_plt(candidate->binary, *address) &&
	       binary_range_at(candidate->binary, *address, &range) && range.start == *address;
}

static void unite_with_variant(struct kinship *kinship, uint32_t ifunc, uint64_t address)
{
	size_t before = binary_symbols_up_to(kinship->candidate->binary, address);
	uint32_t other;

	while (before-- && kinship->symbols[before].address == address)
		if (!(kinship->symbols[before].flags & SYMBOL_IFUNC))
			unite(kinship, ifunc, before);
	if (kinship_find_chooser(kinship, address, &other))
		unite(kinship, ifunc, other);
	g_hash_table_insert(kinship->choosers, (void *)address, GUINT_TO_POINTER(ifunc));
}

static void unite_ifuncs(struct kinship *kinship)
{
	for (uint32_t i = 0; i < kinship->count; i++) {
		uint64_t resolver = kinship->symbols[i].address, chosen;

		if (!(kinship->symbols[i].flags & SYMBOL_IFUNC) ||
		    g_hash_table_contains(kinship->variants, (void *)resolver))
			continue;

		GArray *variants = g_array_new(FALSE, FALSE, sizeof(uint64_t));

		if (read_chosen(kinship->candidate, resolver, &chosen))
			g_array_append_val(variants, chosen);
		else
			ifunc_variants(kinship->candidate->binary, resolver, variants);
		g_hash_table_insert(kinship->variants, (void *)resolver, variants);
		for (size_t j = 0; j < variants->len; j++)
			unite_with_variant(kinship, i, g_array_index(variants, uint64_t, j));
	}
}

struct kinship *kinship_create(const struct candidate *candidate)
{
	struct kinship *kinship = g_new0(struct kinship, 1);

	kinship->candidate = candidate;
	kinship->symbols = binary_symbols(candidate->binary, &kinship->count);
	kinship->members = g_new0(struct member, kinship->count);
	kinship->variants = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	kinship->choosers = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < kinship->count; i++)
		kinship->members[i] = (struct member){ i, i };
	unite_aliases(kinship);
	unite_namesakes(kinship);
	unite_ifuncs(kinship);
	return kinship;
}

void kinship_destroy(struct kinship *kinship)
{
	g_hash_table_unref(kinship->variants);
	g_hash_table_unref(kinship->choosers);
	g_free(kinship->members);
	g_free(kinship);
}

bool kinship_find_chooser(const struct kinship *kinship, uint64_t address, uint32_t *symbol)
{
	void *value = NULL;
	bool found = g_hash_table_lookup_extended(kinship->choosers, (void *)address, NULL, &value);

	*symbol = GPOINTER_TO_UINT(value);
	return found;
}

static void add_entry(struct choice *choice, uint64_t address, bool part)
{
	struct choice_entry entry = { address, part };

	g_array_append_val(choice->entries, entry);
}

static void add_variants(const struct kinship *kinship, const struct symbol *ifunc,
			 struct choice *choice)
{
	const GArray *variants = g_hash_table_lookup(kinship->variants, (void *)ifunc->address);

	for (size_t i = 0; i < variants->len; i++)
		add_entry(choice, g_array_index(variants, uint64_t, i), false);
	if (choice->refusal)
		return;
	/* The C library's variants of these two are for kernels without a vDSO. */
	if (!strcmp(ifunc->name, "time") || !strcmp(ifunc->name, "gettimeofday"))
		choice->refusal = g_strdup("it runs in the kernel's vDSO, which takes no probes");
	else if (!variants->len)
		choice->refusal =
			g_strdup("it is an IFUNC, and what its resolver chooses is unknown");
}

static int compare_entries(const void *left, const void *right)
{
	const struct choice_entry *a = left, *b = right;

	return a->address == b->address ? a->part - b->part : a->address < b->address ? -1 : 1;
}

static void sort_entries(GArray *array)
{
	struct choice_entry *entries = (struct choice_entry *)array->data;
	size_t kept = 0;

	g_array_sort(array, compare_entries);
	for (size_t i = 0; i < array->len; i++)
		if (!kept || entries[kept - 1].address != entries[i].address)
			entries[kept++] = entries[i];
	g_array_set_size(array, kept);
}

/* An old version may pass its call on to the new one, and a variant to a plainer one. */
static void mark_forwarding(struct binary *binary, uint64_t from, GArray *entries)
{
	struct code_function function;

	if (!code_function_init(&function, binary, from, PLACE_EXACT, &(struct code_traits){ 0 }))
		return;
	for (size_t i = 0; i < function.transfers->len; i++) {
		uint64_t target = g_array_index(function.transfers, struct code_transfer, i).target;

		for (size_t j = 0; target != from && j < entries->len; j++) {
			struct choice_entry *entry =
				&g_array_index(entries, struct choice_entry, j);

			entry->part |= entry->address == target;
		}
	}
	code_function_deinit(&function);
}

void kinship_describe(struct kinship *kinship, uint32_t symbol, struct choice *choice)
{
	uint32_t index = symbol;
	bool may_forward = false;

	do {
		const struct symbol *member = &kinship->symbols[index];

		g_ptr_array_add(choice->symbols, (void *)member);
		if (member->flags & SYMBOL_IFUNC)
			add_variants(kinship, member, choice);
		else
			add_entry(choice, member->address, member->flags & SYMBOL_PART);
		may_forward |= member->flags & (SYMBOL_OLD_VERSION | SYMBOL_IFUNC);
		index = kinship->members[index].next;
	} while (index != symbol);
	sort_entries(choice->entries);
	for (size_t i = 0; may_forward && choice->entries->len > 1 && i < choice->entries->len; i++)
		mark_forwarding(kinship->candidate->binary,
				g_array_index(choice->entries, struct choice_entry, i).address,
				choice->entries);
}
