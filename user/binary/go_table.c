/*
 * The function table that the Go runtime keeps for itself. Stripping leaves it. Before 1.18 it
 * holds whole addresses, which a relocatable file has relocations for; before 1.16 it is one part.
 */
#include "binary/internal.h"

#define FLAG_ASSEMBLY 4
#define HEADER_TEXT_OFFSET 24
#define MODULE_TEXT_OFFSET 176 /* in runtime.moduledata */
#define STEP_LIMIT 65536

/* By the first release that writes it. */
enum format {
	GO_1_2,
	GO_1_16,
	GO_1_18,
	GO_1_20,
	FORMATS
};

struct header {
	enum format format;
	unsigned width; /* of a function's address, and of the offset of its record */
	uint64_t count, text;
	uint64_t names, units, files, steps, functions, records; /* offsets from the header */
};

struct go_table {
	struct binary *binary;
	struct header header; /* `count` is 0 if the binary has no table */
	struct cursor bytes;
};

/* runtime._func, after its address. */
struct function {
	uint32_t name, arguments, defer_return;
	uint32_t stack_steps, file_steps, line_steps, data_count;
	uint32_t unit; /* from 1.16 */
	uint32_t line; /* from 1.20 */
	uint8_t id, flags;
};

static void read_parts(struct cursor *bytes, struct header *header)
{
	cursor_take(bytes, 8);
	if (header->format >= GO_1_18)
		header->text = cursor_uint(bytes, 8);
	header->names = cursor_uint(bytes, 8);
	header->units = cursor_uint(bytes, 8);
	header->files = cursor_uint(bytes, 8);
	header->steps = cursor_uint(bytes, 8);
	header->functions = header->records = cursor_uint(bytes, 8);
}

static bool read_header(struct cursor bytes, struct header *header)
{
	static const uint32_t magics[FORMATS] = { 0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1 };
	const uint32_t amd64 = 0x08010000; /* two zeros, the least instruction, a pointer's size */
	uint64_t magic = cursor_uint(&bytes, 4);

	*header = (struct header){ 0 };
	while (header->format < FORMATS && magics[header->format] != magic)
		header->format++;
	if (header->format == FORMATS || cursor_uint(&bytes, 4) != amd64)
		return false;
	header->width = header->format < GO_1_18 ? 8 : 4;
	header->count = cursor_uint(&bytes, 8);
	if (header->format == GO_1_2) {
		struct cursor end = bytes;

		header->functions = bytes.at;
		cursor_take(&end, 16 * header->count + 8);
		header->units = cursor_uint(&end, 4);
	} else {
		read_parts(&bytes, header);
	}
	return !bytes.failed && header->count && header->names < header->units &&
	       header->steps < header->functions && header->functions < bytes.size &&
	       header->count < (bytes.size - header->functions) / header->width / 2;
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

	table->binary = binary;
	table->bytes = section_bytes(image_section(image, ".gopclntab"));
	if (!table->bytes.size)
		table->bytes = section_bytes(image_section(image, ".data.rel.ro.gopclntab"));
	if (!table->bytes.size &&
	    (image_section(image, ".go.buildinfo") || image_section(image, ".note.go.buildid")))
		table->bytes = search_for_table(binary);
	if (!read_header(table->bytes, header)) {
		header->count = 0;
		return table;
	}
	if (header->format < GO_1_18)
		return table;

	uint64_t slot = module ? module->sh_addr + MODULE_TEXT_OFFSET
			       : table->bytes.address + HEADER_TEXT_OFFSET;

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
	const struct header *header = &table->header;
	struct cursor pair = part(table, header->functions, 2 * index * header->width);

	if (header->format < GO_1_18)
		return binary_pointer(table->binary, table->bytes.address + pair.at).target;
	return header->text + cursor_uint(&pair, header->width);
}

static bool read_function(const struct go_table *table, uint64_t index, struct function *function)
{
	const struct header *header = &table->header;
	struct cursor pair = part(table, header->functions, (2 * index + 1) * header->width);
	struct cursor record = part(table, header->records, cursor_uint(&pair, header->width));

	*function = (struct function){ 0 };
	cursor_take(&record, header->width);
	cursor_copy(&record, function, offsetof(struct function, unit));
	if (header->format >= GO_1_16)
		function->unit = cursor_uint(&record, 4);
	if (header->format >= GO_1_20)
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

static bool is_assembly(const struct go_table *table, const struct function *function)
{
	return table->header.format < GO_1_18 ? g_str_has_suffix(file_of(table, function), ".s")
					      : function->flags & FLAG_ASSEMBLY;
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
	symbol.flags = SYMBOL_GO | (is_assembly(table, &function) ? SYMBOL_GO_ASSEMBLY : 0);
	if (!*symbol.name)
		return;
	if (position) {
		struct symbol *same = &g_array_index(symbols, struct symbol, position - 1);

		/* To Go, `cold` and `part` are names like any other. */
		same->flags = (same->flags & ~SYMBOL_SUFFIXES) | symbol.flags;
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
	       !is_assembly(binary->go, &function);
}

bool binary_has_old_go(struct binary *binary)
{
	const struct header *header = &table_of(binary)->header;

	return header->count && header->format < GO_1_18;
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
