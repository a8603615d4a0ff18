/* The function table that the Go runtime keeps for itself (1.18 and later). Stripping leaves it. */
#include "binary/internal.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_ASSEMBLY 4
#define MODULE_TEXT_OFFSET 176 /* in runtime.moduledata */
#define STEP_LIMIT 65536

struct header {
	uint32_t magic;
	uint8_t padding[2], quantum, pointer_size;
	uint64_t count, file_count, text;
	uint64_t names, units, files, steps, functions; /* offsets from the header */
};

struct go_table {
	struct header header; /* `count` is 0 if the binary has no table */
	struct cursor bytes;
};

/* runtime._func. Before Go 1.20 it has no `line`. */
struct function {
	uint32_t entry, name, arguments, defer_return;
	uint32_t stack_steps, file_steps, line_steps, data_count, unit;
	uint32_t line;
	uint8_t id, flags;
};

static bool read_header(struct cursor bytes, struct header *header)
{
	return cursor_copy(&bytes, header, sizeof(*header)) &&
	       (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) &&
	       header->quantum == 1 && header->pointer_size == 8 && header->count &&
	       header->names < header->units && header->steps < header->functions &&
	       header->functions < bytes.size &&
	       header->count < (bytes.size - header->functions) / 8;
}

/* An external linker merges the table into a section of its own. */
static struct cursor search_for_table(struct binary *binary)
{
	struct cursor bytes = section_bytes(image_section(&binary->image, ".data.rel.ro"));
	struct header header;

	for (size_t offset = 0; offset < bytes.size; offset += 8) {
		struct cursor rest = cursor_at(bytes, offset);

		rest = cursor_slice(&rest, cursor_left(&rest));
		if (read_header(rest, &header))
			return rest;
	}
	return (struct cursor){ 0 };
}

static const struct go_table *table_of(struct binary *binary)
{
	if (binary->go)
		return binary->go;

	struct go_table *table = binary->go = g_new0(struct go_table, 1);
	struct header *header = &table->header;
	const struct image *image = &binary->image;
	const Elf64_Shdr *module = elf64_getshdr(image_section(image, ".go.module"));

	table->bytes = section_bytes(image_section(image, ".gopclntab"));
	if (!table->bytes.size)
		table->bytes = section_bytes(image_section(image, ".data.rel.ro.gopclntab"));
	if (!table->bytes.size && image_section(image, ".go.buildinfo"))
		table->bytes = search_for_table(binary);
	if (!read_header(table->bytes, header)) {
		header->count = 0;
		return table;
	}

	uint64_t slot = module ? module->sh_addr + MODULE_TEXT_OFFSET
			       : table->bytes.address + offsetof(struct header, text);

	if (!header->text)
		header->text = binary_pointer(binary, slot).target;
	if (!header->text)
		header->count = 0;
	return table;
}

static struct cursor part(const struct go_table *table, uint64_t start, uint64_t offset)
{
	struct cursor cursor = cursor_at(table->bytes, start);

	cursor_take(&cursor, offset);
	return cursor;
}

/* `index` may be the count, which gives the end of the last function. */
static uint64_t start_of(const struct go_table *table, uint64_t index)
{
	struct cursor pair = part(table, table->header.functions, 8 * index);

	return table->header.text + cursor_uint(&pair, 4);
}

static bool read_function(const struct go_table *table, uint64_t index, struct function *function)
{
	struct cursor pair = part(table, table->header.functions, 8 * index + 4);
	struct cursor record = part(table, table->header.functions, cursor_uint(&pair, 4));

	*function = (struct function){ 0 };
	cursor_copy(&record, function, offsetof(struct function, line));
	if (table->header.magic == MAGIC_1_20)
		function->line = cursor_uint(&record, 4);
	function->id = cursor_uint(&record, 1);
	function->flags = cursor_uint(&record, 1);
	/* C that the Go linker took in has an entry too, but no frame sizes. */
	return !record.failed && function->stack_steps;
}

static bool function_at(const struct go_table *table, uint64_t address, struct function *function)
{
	uint64_t low = 0, high = table->header.count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < start_of(table, low) && read_function(table, low - 1, function);
}

/* Steps are pairs of a change in some value and the bytes of code for which the value holds. */
static uint64_t size_from_steps(const struct go_table *table, uint32_t offset)
{
	struct cursor steps = part(table, table->header.steps, offset);
	uint64_t size = 0;

	for (int i = 0; i < STEP_LIMIT && cursor_leb128(&steps, false); i++)
		size += cursor_leb128(&steps, false);
	return size;
}

static uint32_t first_value(const struct go_table *table, uint32_t offset)
{
	struct cursor steps = part(table, table->header.steps, offset);

	/* Values start from -1, and the sign of a change is its lowest bit. */
	return cursor_leb128(&steps, false) / 2 - 1;
}

static const char *file_of(const struct go_table *table, const struct function *function)
{
	uint64_t index = (uint64_t)function->unit + first_value(table, function->file_steps);
	struct cursor unit = part(table, table->header.units, 4 * index);
	struct cursor name = part(table, table->header.files, cursor_uint(&unit, 4));

	return unit.failed || !function->file_steps ? "" : cursor_string(&name);
}

static void merge_function(struct binary *binary, uint64_t index, GHashTable *known,
			   GArray *symbols)
{
	const struct go_table *table = binary->go;
	struct symbol symbol = { .address = start_of(table, index) };
	uint64_t next = start_of(table, index + 1);
	struct function function;

	if (!read_function(table, index, &function) || next <= symbol.address ||
	    !binary_in_code(binary, symbol.address))
		return;

	struct cursor name = part(table, table->header.names, function.name);
	size_t position = GPOINTER_TO_SIZE(g_hash_table_lookup(known, (void *)symbol.address));

	symbol.name = cursor_string(&name);
	symbol.flags = SYMBOL_GO | (function.flags & FLAG_ASSEMBLY ? SYMBOL_GO_ASSEMBLY : 0);
	if (!*symbol.name)
		return;
	if (position) {
		struct symbol *same = &g_array_index(symbols, struct symbol, position - 1);

		same->flags |= symbol.flags;
		if (g_str_has_suffix(same->name, ".abi0"))
			same->name = symbol.name;
		return;
	}
	symbol.size = size_from_steps(table, function.stack_steps);
	symbol.size = MIN(symbol.size, next - symbol.address);
	g_array_append_val(symbols, symbol);
}

void go_merge_symbols(struct binary *binary, GArray *symbols)
{
	const struct go_table *table = table_of(binary);

	if (!table->header.count)
		return;

	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < symbols->len; i++)
		g_hash_table_insert(known, (void *)g_array_index(symbols, struct symbol, i).address,
				    GSIZE_TO_POINTER(i + 1));
	for (uint64_t i = 0; i < table->header.count; i++)
		merge_function(binary, i, known, symbols);
}

bool binary_is_go(struct binary *binary, uint64_t address)
{
	struct function function;

	return function_at(table_of(binary), address, &function) &&
	       !(function.flags & FLAG_ASSEMBLY);
}

bool go_source(struct binary *binary, uint64_t address, char **file, uint32_t *line)
{
	const struct go_table *table = table_of(binary);
	struct function function;

	if (!function_at(table, address, &function) || !*file_of(table, &function))
		return false;
	*file = g_strdup(file_of(table, &function));
	*line = function.line ? function.line : first_value(table, function.line_steps);
	return true;
}
