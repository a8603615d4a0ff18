/* What the loader sees: the dynamic segment, its symbols and relocations. It needs no sections. */
#include "binary/internal.h"

/* Marks a relocated word that holds the index of a symbol of another file. */
#define FOREIGN (0x5eedULL << 48)

struct dynamic {
	uint64_t tags[DT_NUM];
	uint64_t gnu_hash, versions, relative_count;
	char *soname;
	struct symbol_table table;
	bool has_table;
	GArray *resolved; /* Elf64_Rela of the slots that an IFUNC resolver fills */
	GArray *data;	  /* struct cursor: the writable segments, relocated */
};

static struct dynamic *dynamic_of(struct binary *binary)
{
	if (binary->dynamic)
		return binary->dynamic;

	struct dynamic *dynamic = binary->dynamic = g_new0(struct dynamic, 1);
	const Elf64_Phdr *segment = binary_segment(binary, PT_DYNAMIC);
	g_autofree void *buffer = NULL;
	Elf64_Dyn entry;

	if (!segment)
		return dynamic;

	struct cursor entries = binary_load(binary, segment->p_vaddr, segment->p_filesz, &buffer);

	while (cursor_copy(&entries, &entry, sizeof(entry)) && entry.d_tag != DT_NULL) {
		if (entry.d_tag > 0 && entry.d_tag < DT_NUM)
			dynamic->tags[entry.d_tag] = entry.d_un.d_val;
		else if (entry.d_tag == DT_GNU_HASH)
			dynamic->gnu_hash = entry.d_un.d_val;
		else if (entry.d_tag == DT_VERSYM)
			dynamic->versions = entry.d_un.d_val;
		else if (entry.d_tag == DT_RELACOUNT)
			dynamic->relative_count = entry.d_un.d_val;
	}
	return dynamic;
}

void dynamic_destroy(struct dynamic *dynamic)
{
	g_clear_pointer(&dynamic->resolved, g_array_unref);
	g_clear_pointer(&dynamic->data, g_array_unref);
	g_free(dynamic->soname);
	g_free(dynamic);
}

char *binary_string(struct binary *binary, uint64_t address, size_t limit)
{
	enum {
		USUAL_LENGTH = 256
	};
	void *text;

	binary_load(binary, address, MIN(limit, USUAL_LENGTH), &text);
	if (strlen(text) == USUAL_LENGTH) {
		g_free(text);
		binary_load(binary, address, limit, &text);
	}
	return g_realloc(text, strlen(text) + 1);
}

const char *binary_soname(struct binary *binary)
{
	struct dynamic *dynamic = dynamic_of(binary);

	if (!dynamic->soname && dynamic->tags[DT_SONAME])
		dynamic->soname = binary_string(
			binary, dynamic->tags[DT_STRTAB] + dynamic->tags[DT_SONAME], PATH_MAX);
	return dynamic->soname;
}

/* The table's length is recorded nowhere: it ends with the last chain of its hash table. */
static uint64_t count_by_gnu_hash(struct binary *binary, uint64_t address)
{
	struct {
		uint32_t buckets, first, filter_words, shift;
	} header = { 0 };
	g_autofree void *buffer = NULL;
	uint64_t last = 0;
	uint32_t hash;

	binary_read(binary, address, &header, sizeof(header));
	address += sizeof(header) + 8UL * header.filter_words;

	struct cursor buckets = binary_load(binary, address, 4UL * header.buckets, &buffer);

	while (cursor_copy(&buckets, &hash, 4))
		last = MAX(last, hash);
	if (last < header.first)
		return header.first;
	address += 4UL * header.buckets - 4UL * header.first;
	for (int i = 0; i < 65536 && binary_read(binary, address + 4 * last, &hash, 4) == 4; i++) {
		last++;
		if (hash & 1)
			break;
	}
	return last;
}

static uint64_t count_symbols(struct binary *binary, const struct dynamic *dynamic)
{
	const Elf64_Shdr *header = elf64_getshdr(image_section(&binary->image, ".dynsym"));
	uint32_t chains = 0;

	if (header)
		return header->sh_size / sizeof(Elf64_Sym);
	if (dynamic->tags[DT_HASH])
		binary_read(binary, dynamic->tags[DT_HASH] + 4, &chains, sizeof(chains));
	else if (dynamic->gnu_hash)
		return count_by_gnu_hash(binary, dynamic->gnu_hash);
	return chains;
}

const struct symbol_table *dynamic_symbols(struct binary *binary)
{
	struct dynamic *dynamic = dynamic_of(binary);
	struct symbol_table *table = &dynamic->table;
	const uint64_t *tags = dynamic->tags;

	if (dynamic->has_table || !tags[DT_SYMTAB])
		return table;

	uint64_t count = count_symbols(binary, dynamic);

	dynamic->has_table = true;
	table->entries = binary_load(binary, tags[DT_SYMTAB], count * sizeof(Elf64_Sym), NULL);
	table->names = binary_load(binary, tags[DT_STRTAB], tags[DT_STRSZ], NULL);
	if (dynamic->versions)
		table->versions = binary_load(binary, dynamic->versions, count * 2, NULL);
	return table;
}

const char *symbol_table_get(const struct symbol_table *table, uint64_t index, Elf64_Sym *entry)
{
	struct cursor entries = cursor_at(table->entries, index * sizeof(*entry));

	if (!cursor_copy(&entries, entry, sizeof(*entry)))
		return NULL;
	return entry->st_name < table->names.size ? (const char *)table->names.data + entry->st_name
						  : "";
}

typedef void visit_relocation(struct binary *binary, const Elf64_Rela *relocation);

static void visit_table(struct binary *binary, uint64_t address, uint64_t size,
			visit_relocation *visit)
{
	Elf64_Rela batch[1024];

	for (size_t count; (count = binary_read(binary, address, batch, MIN(size, sizeof(batch))) /
				    sizeof(*batch));) {
		for (size_t i = 0; i < count; i++)
			visit(binary, &batch[i]);
		address += count * sizeof(*batch);
		size -= count * sizeof(*batch);
	}
}

/* Relative relocations come first, and are most of a large library's. */
static void visit_relocations(struct binary *binary, bool relative_too, visit_relocation *visit)
{
	const struct dynamic *dynamic = dynamic_of(binary);
	const uint64_t *tags = dynamic->tags;
	uint64_t skip = relative_too ? 0 : dynamic->relative_count * sizeof(Elf64_Rela);
	const Elf64_Shdr *in_static = elf64_getshdr(image_section(&binary->image, ".rela.plt"));

	if (skip < tags[DT_RELASZ])
		visit_table(binary, tags[DT_RELA] + skip, tags[DT_RELASZ] - skip, visit);
	if (tags[DT_JMPREL])
		visit_table(binary, tags[DT_JMPREL], tags[DT_PLTRELSZ], visit);
	else if (in_static)
		visit_table(binary, in_static->sh_addr, in_static->sh_size, visit);
}

static void note_import(struct binary *binary, const Elf64_Rela *relocation)
{
	uint32_t type = ELF64_R_TYPE(relocation->r_info);
	Elf64_Sym entry;

	if (type == R_X86_64_IRELATIVE)
		g_array_append_val(binary->dynamic->resolved, *relocation);
	if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
		return;

	struct import import = {
		symbol_table_get(dynamic_symbols(binary), ELF64_R_SYM(relocation->r_info), &entry),
		relocation->r_offset,
	};

	if (!import.name || !*import.name || ELF64_ST_TYPE(entry.st_info) == STT_OBJECT ||
	    ELF64_ST_TYPE(entry.st_info) == STT_TLS)
		return;
	g_array_append_val(binary->imports, import);
	if (ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC && entry.st_shndx != SHN_UNDEF) {
		Elf64_Rela own = { .r_offset = import.slot, .r_addend = (int64_t)entry.st_value };

		g_array_append_val(binary->dynamic->resolved, own);
	}
}

static int compare_imports(const void *left, const void *right)
{
	return compare_leading_address(&((const struct import *)left)->slot,
				       &((const struct import *)right)->slot);
}

const struct import *binary_imports(struct binary *binary, size_t *count)
{
	if (!binary->imports) {
		binary->imports = g_array_new(FALSE, FALSE, sizeof(struct import));
		dynamic_of(binary)->resolved = g_array_new(FALSE, FALSE, sizeof(Elf64_Rela));
		visit_relocations(binary, false, note_import);
		g_array_sort(binary->imports, compare_imports);
	}
	*count = binary->imports->len;
	return (const struct import *)binary->imports->data;
}

const char *binary_import_at(struct binary *binary, uint64_t slot)
{
	const struct import key = { .slot = slot };
	size_t count;
	const struct import *imports = binary_imports(binary, &count);
	const struct import *found =
		count ? bsearch(&key, imports, count, sizeof(*imports), compare_imports) : NULL;

	return found ? found->name : NULL;
}

bool binary_ifunc_slot(struct binary *binary, uint64_t resolver, uint64_t *slot)
{
	size_t count;

	binary_imports(binary, &count);
	for (size_t i = 0; i < binary->dynamic->resolved->len; i++) {
		const Elf64_Rela *entry = &g_array_index(binary->dynamic->resolved, Elf64_Rela, i);

		if ((uint64_t)entry->r_addend == resolver) {
			*slot = entry->r_offset;
			return true;
		}
	}
	return false;
}

static uint8_t *word_at(const GArray *data, uint64_t slot)
{
	for (size_t i = 0; i < data->len; i++) {
		struct cursor segment = g_array_index(data, struct cursor, i);

		segment = cursor_at(segment, slot - segment.address);
		if (cursor_left(&segment) >= sizeof(uint64_t))
			return (uint8_t *)cursor_take(&segment, sizeof(uint64_t));
	}
	return NULL;
}

static void relocate(struct binary *binary, const Elf64_Rela *relocation)
{
	uint8_t *word = word_at(binary->dynamic->data, relocation->r_offset);
	uint32_t type = ELF64_R_TYPE(relocation->r_info), index = ELF64_R_SYM(relocation->r_info);
	uint64_t value = relocation->r_addend;
	Elf64_Sym entry;

	if (type == R_X86_64_64 && symbol_table_get(dynamic_symbols(binary), index, &entry))
		value = entry.st_shndx == SHN_UNDEF ? FOREIGN | index : value + entry.st_value;
	else if (type != R_X86_64_RELATIVE)
		return;
	if (word)
		memcpy(word, &value, sizeof(value));
}

const GArray *relocated_data(struct binary *binary)
{
	struct dynamic *dynamic = dynamic_of(binary);
	uint64_t budget = TABLE_LIMIT;

	if (dynamic->data)
		return dynamic->data;
	dynamic->data = g_array_new(FALSE, FALSE, sizeof(struct cursor));
	for (size_t i = 0; i < binary->segments->len; i++) {
		const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;

		struct cursor bytes =
			binary_load(binary, segment->p_vaddr, MIN(segment->p_filesz, budget), NULL);

		budget -= bytes.size;
		g_array_append_val(dynamic->data, bytes);
	}
	visit_relocations(binary, true, relocate);
	return dynamic->data;
}

struct pointer pointer_from_word(struct binary *binary, uint64_t word)
{
	Elf64_Sym entry;

	if ((word & ~(uint64_t)UINT32_MAX) != FOREIGN)
		return (struct pointer){ .target = word };
	return (struct pointer){ .name = symbol_table_get(dynamic_symbols(binary), (uint32_t)word,
							  &entry) };
}

struct pointer binary_pointer(struct binary *binary, uint64_t slot)
{
	const uint8_t *word = word_at(relocated_data(binary), slot);
	uint64_t value = 0;

	if (word)
		memcpy(&value, word, sizeof(value));
	else
		binary_read(binary, slot, &value, sizeof(value));
	return pointer_from_word(binary, value);
}
