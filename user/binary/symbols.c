/* The functions of a binary, merged from all its tables, and the range around an address. */
#include <unistd.h>

#include "binary/internal.h"
#include "binary/name.h"

#define VERSION_HIDDEN 0x8000
/* Labels inside a function, and its aliases, come between its symbol and an address in it. */
#define NESTED_SYMBOL_LIMIT 32

static bool is_function(const struct binary *binary, const Elf64_Sym *entry)
{
	unsigned type = ELF64_ST_TYPE(entry->st_info);

	/* Assembly often gives a size and no type. Without either it may be data or a label. */
	return (type == STT_FUNC || type == STT_GNU_IFUNC ||
		(type == STT_NOTYPE && entry->st_size)) &&
	       entry->st_shndx != SHN_UNDEF && binary_in_code(binary, entry->st_value) &&
	       entry->st_size <= binary->file_size;
}

static uint32_t suffix_flags(const char *name)
{
	struct name_parts parts = name_split(name);

	return (name[parts.length] ? SYMBOL_SUFFIXED : 0) | (parts.clone ? SYMBOL_CLONE : 0) |
	       (parts.part ? SYMBOL_PART : 0) | (parts.cold ? SYMBOL_COLD : 0);
}

static void add_table(const struct binary *binary, const struct symbol_table *table, uint32_t flags,
		      GArray *symbols)
{
	struct cursor versions = table->versions;
	const char *name;
	uint32_t unit = 0;
	Elf64_Sym entry;

	for (size_t i = 0; (name = symbol_table_get(table, i, &entry)); i++) {
		struct symbol symbol = { name, entry.st_value, entry.st_size, flags, 0 };

		if (cursor_uint(&versions, 2) & VERSION_HIDDEN)
			symbol.flags |= SYMBOL_OLD_VERSION;
		if (ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC)
			symbol.flags |= SYMBOL_IFUNC;
		if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			unit = *name ? i : 0;
		if (ELF64_ST_BIND(entry.st_info) == STB_LOCAL && entry.st_other == STV_DEFAULT) {
			symbol.flags |= SYMBOL_LOCAL;
			symbol.unit = unit;
		}
		if (!is_function(binary, &entry) || !*name)
			continue;
		symbol.flags |= suffix_flags(name);
		g_array_append_val(symbols, symbol);
	}
}

/* A copy of a string table, with the versions cut off its names. */
static struct cursor load_names(struct binary *binary, const struct image *image, Elf_Scn *section)
{
	const Elf64_Shdr *header = elf64_getshdr(section);
	char *names =
		header && header->sh_size <= TABLE_LIMIT ? g_try_malloc(header->sh_size + 1) : NULL;

	if (!names)
		return (struct cursor){ 0 };

	ssize_t count = pread(image->fd, names, header->sh_size, (off_t)header->sh_offset);
	size_t size = MAX(count, 0);

	names[size] = 0;
	for (char *at = names; (at = memchr(at, '@', names + size - at));)
		*at = 0;
	g_ptr_array_add(binary->kept, names);
	return (struct cursor){ .data = (uint8_t *)names, .size = size };
}

static bool add_symtab(struct binary *binary, const struct image *image, GArray *symbols)
{
	Elf_Scn *section = image_section(image, ".symtab");
	struct symbol_table table = { .entries = section_bytes(section) };

	if (!table.entries.size)
		return false;
	table.names =
		load_names(binary, image, elf_getscn(image->elf, elf64_getshdr(section)->sh_link));
	add_table(binary, &table, 0, symbols);
	if (image == &binary->image || image == binary->debug)
		binary->symtab = table;
	return true;
}

static const GArray *own_symbols(struct binary *binary)
{
	if (!binary->own_symbols) {
		binary->own_symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
		add_table(binary, dynamic_symbols(binary), SYMBOL_EXPORTED, binary->own_symbols);
		add_symtab(binary, &binary->image, binary->own_symbols);
		go_merge_symbols(binary, binary->own_symbols);
	}
	return binary->own_symbols;
}

/* Exports come first among its own symbols. */
static const struct symbol *find(struct binary *binary, const char *name, bool exported)
{
	const GArray *symbols = own_symbols(binary);
	const struct symbol *fallback = NULL;

	for (size_t i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (exported && !(symbol->flags & SYMBOL_EXPORTED))
			break;
		if (symbol->name[0] != name[0] || strcmp(symbol->name, name) != 0)
			continue;
		if (!(symbol->flags & (SYMBOL_OLD_VERSION | SYMBOL_LOCAL | SYMBOL_GO_ASSEMBLY)))
			return symbol;
		fallback = fallback ? fallback : symbol;
	}
	return fallback;
}

const struct symbol *binary_find(struct binary *binary, const char *name)
{
	return find(binary, name, false);
}

const struct symbol *binary_find_export(struct binary *binary, const char *name)
{
	return find(binary, name, true);
}

bool binary_exports(struct binary *binary, uint64_t address)
{
	const GArray *symbols = own_symbols(binary);

	for (size_t i = 0; i < symbols->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		if (symbol->address == address && symbol->flags & SYMBOL_EXPORTED)
			return true;
	}
	return false;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return strcmp(a->name, b->name);
}

static void sort_and_merge(GArray *array)
{
	struct symbol *symbols = (struct symbol *)array->data;
	size_t kept = 0;

	g_array_sort(array, compare_symbols);
	for (size_t i = 0; i < array->len; i++) {
		if (kept && compare_symbols(&symbols[kept - 1], &symbols[i]) == 0)
			symbols[kept - 1].flags |= symbols[i].flags & ~SYMBOL_LOCAL;
		else
			symbols[kept++] = symbols[i];
	}
	g_array_set_size(array, kept);
}

static void add_debug_symbols(struct binary *binary)
{
	struct image mini;

	if (add_symtab(binary, binary_debug_file(binary), binary->symbols))
		return;
	open_mini_debug_info(binary, &mini);
	add_symtab(binary, &mini, binary->symbols);
	image_close(&mini);
}

const struct symbol *binary_symbols(struct binary *binary, size_t *count)
{
	if (!binary->symbols) {
		binary->symbols = g_array_copy((GArray *)own_symbols(binary));
		if (!image_section(&binary->image, ".symtab"))
			add_debug_symbols(binary);
		sort_and_merge(binary->symbols);
	}
	*count = binary->symbols->len;
	return (const struct symbol *)binary->symbols->data;
}

size_t binary_symbols_up_to(struct binary *binary, uint64_t address)
{
	size_t low = 0, high;
	const struct symbol *symbols = binary_symbols(binary, &high);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_variable(const Elf64_Sym *entry)
{
	return ELF64_ST_TYPE(entry->st_info) == STT_OBJECT && entry->st_shndx != SHN_UNDEF;
}

/* False too if several static variables have the name. */
static bool find_variable(const struct symbol_table *table, const char *wanted, uint64_t *address)
{
	size_t found = 0;
	const char *name;
	Elf64_Sym entry;

	for (size_t i = 0; (name = symbol_table_get(table, i, &entry)); i++) {
		if (is_variable(&entry) && strcmp(name, wanted) == 0) {
			*address = entry.st_value;
			found++;
		}
	}
	return found == 1;
}

bool binary_find_variable(struct binary *binary, const char *name, uint64_t *address)
{
	size_t count;

	binary_symbols(binary, &count);
	return find_variable(binary->symtab.entries.size ? &binary->symtab
							 : dynamic_symbols(binary),
			     name, address);
}

const char *exported_variable_at(struct binary *binary, uint64_t address)
{
	const char *name;
	Elf64_Sym entry;

	for (size_t i = 0; (name = symbol_table_get(dynamic_symbols(binary), i, &entry)); i++)
		if (is_variable(&entry) && address - entry.st_value < entry.st_size)
			return name;
	return NULL;
}

/* The innermost symbol around `address`; of its aliases, the largest. */
static bool sized_range(const struct symbol *symbols, size_t before, uint64_t address,
			struct range *range)
{
	struct range best = { 0 };

	for (size_t i = before; i-- > 0 && before - i <= NESTED_SYMBOL_LIMIT;) {
		const struct symbol *symbol = &symbols[i];

		if (best.end && symbol->address != best.start)
			break;
		if (symbol->address + symbol->size > MAX(address, best.end))
			best = (struct range){ symbol->address, symbol->address + symbol->size };
	}
	if (best.end)
		*range = best;
	return best.end;
}

bool binary_range_at(struct binary *binary, uint64_t address, struct range *range)
{
	size_t count, before = binary_symbols_up_to(binary, address);
	const struct symbol *symbols = binary_symbols(binary, &count);
	struct range section;

	if (sized_range(symbols, before, address, range) || unwind_range_at(binary, address, range))
		return true;
	if (!before || symbols[before - 1].size)
		return false;

	/* A symbol without a size reaches to whatever is known to come next. */
	uint64_t start = symbols[before - 1].address;

	if (unwind_range_at(binary, start, &section) || !binary_section_at(binary, start, &section))
		return false;

	uint64_t end = MIN(section.end, unwind_next_start(binary, start));

	if (before < count)
		end = MIN(end, symbols[before].address);
	if (address < end)
		*range = (struct range){ start, end };
	return address < end;
}
