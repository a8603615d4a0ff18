/* An input is Go's function table, after a header that is good enough to be read on from. */
#include <string.h>

#include "../unit/specimen.h"
#include "binary/x86_64/goroutine.h"

#define TABLE_BYTES 1024
#define PLACEHOLDER "the table goes here"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char *program;
static size_t program_size;
static uint64_t text;

static void build_program(void)
{
	g_autofree char *path = g_build_filename(specimen_directory(), "program", NULL);

	specimen_run("echo '.globl _start; .type _start, @function; _start: .fill 4096, 1, 0xc3\n"
		     ".section .gopclntab, \"a\"; .ascii \"" PLACEHOLDER "\"; .org 1024' | as\n"
		     "ld -o program a.out");
	g_file_get_contents(path, &program, &program_size, NULL);

	g_autoptr(binary_t) binary = specimen_open("program", NULL);

	text = specimen_address(binary, "_start");
}

/* In one of the four formats, of which the older have fewer words. Returns its size. */
static size_t write_header(char *table, const uint8_t *data)
{
	static const uint8_t magics[] = { 0xfb, 0xfa, 0xf0, 0xf1 };
	const uint64_t parts[] = { 72, 73 + data[2], 72, 72 + data[3] / 8, 104 };
	unsigned format = data[0] % sizeof(magics);
	const uint64_t start[] = { 0x08010000ffffff00 | magics[format], data[1] % 8,
				   format ? 1 : text, text };
	size_t size = format < 2 ? 3 * sizeof(*start) : sizeof(start);

	memcpy(table, start, size);
	if (!format)
		return size;
	memcpy(table + size, parts, sizeof(parts));
	return size + sizeof(parts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!program)
		build_program();
	if (size < 4)
		return 0;

	g_autofree char *bytes = g_memdup2(program, program_size);
	char *table = memmem(bytes, program_size, PLACEHOLDER, strlen(PLACEHOLDER));
	size_t used = write_header(table, data);

	memcpy(table + used, data, MIN(size, TABLE_BYTES - used));

	g_autoptr(binary_t) binary = specimen_from_bytes(bytes, program_size);
	size_t count;

	location_of_goroutine(binary);
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++) {
		g_autofree char *file = NULL;
		uint32_t line;

		g_assert_true(binary_in_code(binary, symbols[i].address));
		binary_is_go(binary, symbols[i].address);
		binary_source(binary, symbols[i].address, &file, &line);
	}
	return 0;
}
