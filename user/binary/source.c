/* What DWARF says of functions: where they are defined, and whether they were inlined. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "binary/sparse.h"

#define DEPTH_LIMIT 256
#define REFERENCE_LIMIT 8
/* Larger debug information is searched for inlined copies only in the function's own unit. */
#define FULL_SEARCH_BYTES (32UL << 20)
/* Enough for any one entry or string that we look at. */
#define ITEM_BYTES 2048

struct unit {
	Dwarf_Die die;
	Dwarf_Off size;
	bool scanned;
};

struct unit_range {
	struct range range;
	size_t unit;
};

struct sources {
	struct sparse file;
	struct cursor entries, lines; /* in `file`, loaded a unit at a time */
	Dwarf *dwarf;		      /* NULL if there is none */
	Dwarf *shared;
	struct image shared_image;
	uint64_t size;
	GArray *units, *ranges;
	/* Of the units scanned so far. */
	GHashTable *functions; /* address to Dwarf_Die */
	GHashTable *inlined;   /* the position of a function's first entry to its Dwarf_Die */
	GHashTable *inlined_symbols;
};

/* dwz moves what several files have in common to one more. libdw would open that unchecked. */
static bool attach_shared_file(struct binary *binary, struct sources *sources)
{
	const char *name;
	const void *bytes = NULL;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(sources->dwarf, &name, &bytes);
	g_autofree char *build_id = build_id_text(bytes, size);

	if (!build_id)
		return size == 0;
	open_shared_debug_file(binary, name, build_id, &sources->shared_image);
	if (sources->shared_image.elf)
		sources->shared = dwarf_begin_elf(sources->shared_image.elf, DWARF_C_READ, NULL);
	dwarf_setalt(sources->dwarf, sources->shared);
	return sources->shared;
}

static bool find_next_unit(struct sources *sources, Dwarf_Off at, Dwarf_Off *next, size_t *header)
{
	struct cursor unit = cursor_at(sources->entries, at);

	sparse_load(&sources->file, cursor_take(&unit, 1), ITEM_BYTES / 4);
	return dwarf_nextcu(sources->dwarf, at, next, header, NULL, NULL, NULL) == 0;
}

static void index_units(struct sources *sources)
{
	Dwarf_Off next;
	size_t header;

	for (Dwarf_Off at = 0; find_next_unit(sources, at, &next, &header); at = next) {
		struct unit_range part = { .unit = sources->units->len };
		struct unit unit = { .size = next - at - header };
		Dwarf_Addr base;

		sources->size = next;
		if (!dwarf_offdie(sources->dwarf, at + header, &unit.die))
			continue;
		g_array_append_val(sources->units, unit);
		for (ptrdiff_t i = 0; (i = dwarf_ranges(&unit.die, i, &base, &part.range.start,
							&part.range.end)) > 0;)
			if (part.range.start && part.range.start < part.range.end)
				g_array_append_val(sources->ranges, part);
	}
	g_array_sort(sources->ranges, compare_leading_address);
}

static void open_dwarf(struct sources *sources, const struct image *image)
{
	static const char *const small[] = { "abbrev", "addr",	   "line_str",
					     "ranges", "rnglists", "str_offsets" };
	const Elf64_Shdr *link;

	if (!sparse_init(&sources->file, image))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(small); i++)
		sparse_debug_section(&sources->file, small[i], true);
	sparse_debug_section(&sources->file, "str", false);
	sources->entries = sparse_debug_section(&sources->file, "info", false);
	sources->lines = sparse_debug_section(&sources->file, "line", false);
	link = elf64_getshdr(image_section(image, ".gnu_debugaltlink"));
	if (link && link->sh_offset < sources->file.size)
		sparse_load(&sources->file, sources->file.bytes + link->sh_offset, link->sh_size);
	sources->dwarf = dwarf_begin_elf(sources->file.image.elf, DWARF_C_READ, NULL);
}

static struct sources *sources_of(struct binary *binary)
{
	if (binary->sources)
		return binary->sources;

	struct sources *sources = binary->sources = g_new0(struct sources, 1);
	const struct image *image = &binary->image;

	sources->shared_image.fd = -1;
	sources->units = g_array_new(FALSE, FALSE, sizeof(struct unit));
	sources->ranges = g_array_new(FALSE, FALSE, sizeof(struct unit_range));
	sources->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	sources->inlined = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	sources->inlined_symbols = g_hash_table_new(g_str_hash, g_str_equal);
	if (!image_section(image, ".debug_info") && !image_section(image, ".zdebug_info"))
		image = binary_debug_file(binary);
	if (image->elf)
		open_dwarf(sources, image);
	if (sources->dwarf && attach_shared_file(binary, sources))
		index_units(sources);
	return sources;
}

void sources_destroy(struct sources *sources)
{
	g_hash_table_unref(sources->functions);
	g_hash_table_unref(sources->inlined);
	g_hash_table_unref(sources->inlined_symbols);
	g_array_unref(sources->units);
	g_array_unref(sources->ranges);
	dwarf_end(sources->dwarf);
	dwarf_end(sources->shared);
	sparse_deinit(&sources->file);
	image_close(&sources->shared_image);
	g_free(sources);
}

/* The entry that all the copies of a function refer to. */
static Dwarf_Die origin_of(struct sources *sources, Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0;
	     i < REFERENCE_LIMIT &&
	     dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &next);
	     i++) {
		sparse_load(&sources->file, next.addr, ITEM_BYTES);
		die = next;
	}
	return die;
}

static const char *text_of(struct sources *sources, Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	const char *text = dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));

	/* Load to its end, or it could grow when a neighbour is loaded. */
	for (const char *part = text; part;
	     part = strnlen(part, ITEM_BYTES) < ITEM_BYTES ? NULL : part + ITEM_BYTES)
		sparse_load(&sources->file, part, ITEM_BYTES);
	return text;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value);
	return value;
}

static void note_function(struct sources *sources, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t i = 0; (i = dwarf_ranges(die, i, &base, &start, &end)) > 0;)
		g_hash_table_insert(sources->functions, (void *)start,
				    g_memdup2(die, sizeof(*die)));
}

static void note_inlined_copy(struct sources *sources, Dwarf_Die *die)
{
	Dwarf_Die origin = origin_of(sources, *die);

	if (g_hash_table_contains(sources->inlined, origin.addr))
		return;
	/* GCC splits a function and may inline the part again, as if called by its own name. */
	if (number_of(die, DW_AT_call_column) &&
	    number_of(die, DW_AT_call_line) == number_of(&origin, DW_AT_decl_line) &&
	    number_of(die, DW_AT_call_column) == number_of(&origin, DW_AT_decl_column))
		return;

	const char *symbol = text_of(sources, &origin, DW_AT_linkage_name);

	g_hash_table_insert(sources->inlined, origin.addr, g_memdup2(&origin, sizeof(origin)));
	if (symbol)
		g_hash_table_add(sources->inlined_symbols, (char *)symbol);
}

static bool may_hold_code(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
}

static void scan_unit(struct sources *sources, struct unit *unit)
{
	Dwarf_Die path[DEPTH_LIMIT];

	if (unit->scanned)
		return;
	unit->scanned = true;
	sparse_load(&sources->file, unit->die.addr, unit->size);

	int depth = dwarf_child(&unit->die, &path[0]) == 0 ? 0 : -1;

	while (depth >= 0) {
		Dwarf_Die *die = &path[depth];
		int tag = dwarf_tag(die);

		if (tag == DW_TAG_subprogram)
			note_function(sources, die);
		else if (tag == DW_TAG_inlined_subroutine)
			note_inlined_copy(sources, die);
		if (may_hold_code(tag) && depth + 1 < DEPTH_LIMIT && dwarf_child(die, die + 1) == 0)
			depth++;
		else
			while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
				depth--;
	}
}

static void scan_all_units(struct sources *sources)
{
	for (size_t i = 0; sources->size <= FULL_SEARCH_BYTES && i < sources->units->len; i++)
		scan_unit(sources, &g_array_index(sources->units, struct unit, i));
}

/* Scans the unit that it finds. */
static struct unit *unit_at(struct sources *sources, uint64_t address)
{
	size_t before = count_up_to(sources->ranges, address);

	if (!before)
		return NULL;

	const struct unit_range *part =
		&g_array_index(sources->ranges, struct unit_range, before - 1);
	struct unit *unit = &g_array_index(sources->units, struct unit, part->unit);

	if (address >= part->range.end)
		return NULL;
	scan_unit(sources, unit);
	return unit;
}

/* Returns the unit's directory, which libdw reads along with its lines. */
static const char *load_lines(struct sources *sources, Dwarf_Die *unit)
{
	struct cursor table = cursor_at(sources->lines, number_of(unit, DW_AT_stmt_list));
	struct cursor length = table;
	const uint8_t *start = cursor_take(&table, 1);

	sparse_load(&sources->file, start, 4);
	sparse_load(&sources->file, start, 4 + cursor_uint(&length, 4));
	return text_of(sources, unit, DW_AT_comp_dir);
}

/* Not dwarf_decl_file(): it refuses file 0, which DWARF 5 allows, and opens split units. */
static const char *declared_file(struct sources *sources, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	load_lines(sources, &unit);
	return dwarf_getsrcfiles(&unit, &files, NULL) ? NULL
						      : dwarf_filesrc(files, index, NULL, NULL);
}

bool binary_source(struct binary *binary, uint64_t address, char **file, uint32_t *line)
{
	if (go_source(binary, address, file, line))
		return true;

	struct sources *sources = sources_of(binary);
	struct unit *unit = unit_at(sources, address);
	Dwarf_Die *function = g_hash_table_lookup(sources->functions, (void *)address);
	const char *name = function ? declared_file(sources, function) : NULL;
	int number = name ? (int)number_of(function, DW_AT_decl_line) : 0;

	if (!unit)
		return false;

	const char *directory = load_lines(sources, &unit->die);

	if (!number) {
		Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);

		name = dwarf_lineno(row, &number) ? NULL : dwarf_linesrc(row, NULL, NULL);
	}
	if (!name)
		return false;

	*file = directory && g_path_is_absolute(directory)
			? g_canonicalize_filename(name, directory)
			: g_strdup(name);
	*line = number;
	return true;
}

bool binary_has_inlined_copies(struct binary *binary, uint64_t address)
{
	struct sources *sources = sources_of(binary);
	Dwarf_Die *function = unit_at(sources, address)
				      ? g_hash_table_lookup(sources->functions, (void *)address)
				      : NULL;

	if (!function)
		return false;

	Dwarf_Die origin = origin_of(sources, *function);
	const char *symbol = text_of(sources, &origin, DW_AT_linkage_name);

	/* Other units can inline what a header defines, or anything after link-time optimisation.
	 */
	if (symbol || origin.cu != function->cu)
		scan_all_units(sources);
	return g_hash_table_contains(sources->inlined, origin.addr) ||
	       (symbol && dwarf_hasattr_integrate(&origin, DW_AT_external) &&
		g_hash_table_contains(sources->inlined_symbols, symbol));
}

void binary_inlined_names(struct binary *binary, GPtrArray *names)
{
	struct sources *sources = sources_of(binary);
	GHashTableIter iterator;
	void *origin;

	scan_all_units(sources);
	g_hash_table_iter_init(&iterator, sources->inlined);
	while (g_hash_table_iter_next(&iterator, NULL, &origin)) {
		const char *symbol = text_of(sources, origin, DW_AT_linkage_name);
		const char *name = symbol ? symbol : text_of(sources, origin, DW_AT_name);

		if (name)
			g_ptr_array_add(names, (char *)name);
	}
}
