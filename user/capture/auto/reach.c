#include "capture/auto/reach.h"

#include "binary/x86_64/callees.h"
#include "capture/auto/naming.h"

struct search {
	const struct reach_options *options;
	GHashTable *seen; /* places, and the names of imports */
	GPtrArray *places;
	GPtrArray *imports; /* selectors for those that have no one place */
	GHashTable *
		known_as; /* by place, the name that it is imported by, which its row should have */
};

static void visit(struct search *search, struct place *place)
{
	if (place && (search->options->libraries || place->file->program_name) &&
	    g_hash_table_add(search->seen, place))
		g_ptr_array_add(search->places, place);
}

static void visit_import(struct search *search, const char *name)
{
	const GPtrArray *files = search->options->files;

	if (!search->options->libraries || !g_hash_table_add(search->seen, (void *)name))
		return;
	for (guint i = 0; i < files->len; i++) {
		struct atlas_file *file = files->pdata[i];
		const struct symbol *symbol = binary_find_export(file->binary, name);

		if (!symbol)
			continue;
		if (symbol->flags & SYMBOL_IFUNC) {
			g_ptr_array_add(search->imports, selector_in(file, name));
			return;
		}

		struct place *place = atlas_place(search->options->atlas, file, symbol->address);

		g_hash_table_insert(search->known_as, place, (void *)name);
		visit(search, place);
		return;
	}
	/* Its library is yet to be loaded. */
	g_ptr_array_add(search->imports, g_strdup(name));
}

static void visit_coded_callees(struct search *search, const struct place *caller)
{
	g_autoptr(GArray) callees = code_callees(caller->file->binary, caller->address);

	for (guint i = 0; i < callees->len; i++) {
		const struct callee *callee = &g_array_index(callees, struct callee, i);

		if (callee->import)
			visit_import(search, callee->import);
		else
			visit(search,
			      atlas_place(search->options->atlas, caller->file, callee->address));
	}
}

/* Only within a root: a helper that all the program uses has other callees elsewhere. */
static void visit_sampled_callees(struct search *search, const GPtrArray *roots, unsigned depth)
{
	const GPtrArray *trails = search->options->census->trails;

	for (guint i = 0; i < trails->len; i++) {
		const struct trail *trail = trails->pdata[i];

		for (uint32_t at = depth; at < trail->count; at++)
			if (g_ptr_array_find((GPtrArray *)roots, trail->places[at], NULL))
				visit(search, trail->places[at - depth]);
	}
}

static size_t found(const struct search *search)
{
	return search->places->len + search->imports->len;
}

bool reach_from(const GPtrArray *roots, const struct reach_options *options, GPtrArray *selectors)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) places = g_ptr_array_new();
	g_autoptr(GPtrArray) imports = g_ptr_array_new();
	g_autoptr(GHashTable) known_as = g_hash_table_new(NULL, NULL);
	struct search search = { options, seen, places, imports, known_as };
	guint next = 0;

	for (guint i = 0; i < roots->len; i++)
		visit(&search, roots->pdata[i]);

	guint root_count = places->len;
	size_t limit = root_count + options->limit;

	for (unsigned depth = 1; depth <= options->depth && found(&search) < limit; depth++) {
		guint level_end = places->len;

		visit_sampled_callees(&search, roots, depth);
		while (next < level_end && found(&search) < limit)
			visit_coded_callees(&search, places->pdata[next++]);
	}
	name_places(options->atlas);
	for (guint i = root_count; i < MIN(places->len, limit); i++) {
		const struct place *place = places->pdata[i];
		const char *import = g_hash_table_lookup(known_as, place);

		if (place->selector)
			g_ptr_array_add(selectors, import ? selector_in(place->file, import)
							  : g_strdup(place->selector));
	}
	for (guint i = 0; i < imports->len; i++)
		g_ptr_array_add(selectors, imports->pdata[i]);
	return found(&search) < limit;
}
