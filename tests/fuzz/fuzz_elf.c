/*
 * Random bytes would not get past the ELF header, so an input is a list of changes to a real
 * program: symbols, unwind entries, exception tables, RTTI, notes, DWARF and all.
 */
#include <elf.h>
#include <string.h>

#include "../unit/specimen.h"
#include "binary/rtti.h"
#include "binary/usdt.h"
#include "binary/x86_64/callbacks.h"
#include "binary/x86_64/callees.h"
#include "binary/x86_64/operand.h"
#include "binary/x86_64/unwinder.h"
#include "plan/selection.h"

struct change {
	uint8_t section, value;
	uint16_t offset;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void apply(uint8_t *bytes, const char *original, size_t size, struct change change)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
	const Elf64_Shdr *sections = (const Elf64_Shdr *)(original + header->e_shoff);
	size_t index = change.section % (header->e_shnum + 1);
	size_t start = index == header->e_shnum ? header->e_shoff : sections[index].sh_offset;
	size_t length = index == header->e_shnum ? size - start
			: index			 ? sections[index].sh_size
						 : sections[1].sh_offset;

	if (length)
		bytes[(start + change.offset % length) % size] = change.value;
}

static void read_functions(struct binary *binary)
{
	struct selection *selection = selection_create(NULL, NULL, NULL);
	g_autoptr(GPtrArray) choices = selection_choose(
		selection, &(struct candidate){ .binary = binary, .executable = true });
	g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (size_t i = 0; i < choices->len; i++) {
		uint64_t address = ((struct choice *)choices->pdata[i])->region.address;
		g_autofree char *file = NULL;
		struct range range;
		uint32_t line;

		if (binary_range_at(binary, address + 1, &range))
			g_assert_true(range.start <= address + 1 && address + 1 < range.end);
		binary_landing_pads(binary, address, pads);
		binary_source(binary, address, &file, &line);
		binary_has_inlined_copies(binary, address);
	}
	selection_destroy(selection);
}

static void walk_code(struct binary *binary)
{
	static const uint8_t zeroes[256];
	struct unwinder *unwinder = unwinder_create(binary);
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++) {
		struct registers registers = { 0 };

		g_array_unref(code_callees(binary, symbols[i].address));
		unwinder_may_be_entry(unwinder, symbols[i].address);
		unwinder_step(unwinder, symbols[i].address + symbols[i].size / 2, &registers,
			      &(struct stack_copy){ 0, zeroes, sizeof(zeroes) });
	}
	unwinder_destroy(unwinder);
}

static void read_classes(struct binary *binary)
{
	g_autoptr(GArray) vtables = rtti_vtables(binary);
	g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(struct pointer));

	for (size_t i = 0; i < vtables->len; i++) {
		uint64_t address = g_array_index(vtables, struct vtable, i).address;

		g_ptr_array_unref(rtti_primary_bases(binary, address));
		g_free(rtti_type(binary, address + 8));
		rtti_slots(binary, address, slots);
	}
}

static void read_probes_and_callbacks(struct binary *binary)
{
	g_autoptr(GArray) receivers = g_array_new(FALSE, FALSE, sizeof(struct receiver));
	g_autoptr(GHashTable) callbacks = g_hash_table_new(NULL, NULL);
	struct location location;
	size_t count;
	const struct usdt_probe *probes = binary_probes(binary, &count);

	for (size_t i = 0; i < count * 5; i++)
		location_in_note(binary, probes[i / 5].arguments, i % 5, &location);

	const struct import *imports = binary_imports(binary, &count);

	for (size_t i = 0; i < MIN(count, 2); i++)
		g_array_append_val(receivers, ((struct receiver){ imports[i].slot, true }));
	find_callbacks(binary, receivers, 0, callbacks);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static char *original;
	static size_t original_size;

	if (!original) {
		g_autofree char *path = g_build_filename(specimen_directory(), "shapes", NULL);

		specimen_run("g++ -O1 -g1 -rdynamic -I$SRC/../../include -Dmain=other -w -c "
			     "$SRC/marks_scopes.cpp\n"
			     "g++ -O1 -g1 -rdynamic -o shapes $SRC/shapes.cpp marks_scopes.o");
		g_file_get_contents(path, &original, &original_size, NULL);
	}

	g_autofree uint8_t *bytes = g_memdup2(original, original_size);
	struct change change;

	for (size_t at = 0; at + sizeof(change) <= size; at += sizeof(change)) {
		memcpy(&change, data + at, sizeof(change));
		apply(bytes, original, original_size, change);
	}

	g_autoptr(binary_t) binary = specimen_from_bytes(bytes, original_size);

	if (binary) {
		binary_soname(binary);
		read_functions(binary);
		walk_code(binary);
		read_classes(binary);
		read_probes_and_callbacks(binary);
	}
	return 0;
}
