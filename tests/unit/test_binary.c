/* Reading ELF files, checked against what binutils says of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>

#include "binary/name.h"
#include "binary/rtti.h"
#include "binary/x86_64/operand.h"
#include "specimen.h"

static int build(void **state)
{
	(void)state;
	specimen_run(
		"gcc -O2 -g -w -c $SRC/names.c $SRC/names_twin.c\n"
		"gcc -o names names.o names_twin.o -Wl,--build-id\n"
		"gcc -o other names_twin.o names.o -Wl,--build-id\n"
		"gcc -o anonymous names.o names_twin.o -Wl,--build-id=none\n"
		"gcc -o static -static -s names.o names_twin.o\n"
		"g++ -O2 -g -o shapes $SRC/shapes.cpp\n"
		"for f in names other anonymous; do objcopy --only-keep-debug $f $f.dbg; done");
	return 0;
}

/* Each line that `command` prints begins with a hexadecimal number. */
static void for_each_line(const char *command, struct binary *binary,
			  void (*check)(struct binary *binary, uint64_t number, const char *rest))
{
	g_autofree char *output = specimen_output(command);
	g_auto(GStrv) lines = g_strsplit(g_strchomp(output), "\n", -1);

	assert_true(g_strv_length(lines) > 3);
	for (char **line = lines; *line; line++) {
		char *rest;
		uint64_t number = g_ascii_strtoull(*line, &rest, 16);

		check(binary, number, rest + 1);
	}
}

static void check_symbol(struct binary *binary, uint64_t address, const char *name)
{
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);
	bool found = false;

	for (size_t i = binary_symbols_up_to(binary, address); i-- > 0 && !found;)
		found = symbols[i].address == address && !strcmp(symbols[i].name, name);
	assert_true(found);
}

static void symbols_are_those_of_nm(void **state)
{
	g_autoptr(binary_t) binary = specimen_open("names", NULL);

	(void)state;
	for_each_line("nm names | awk '$2 ~ /^[tTi]$/ { print $1, $3 }'", binary, check_symbol);
	assert_true(binary_find(binary, "pick")->flags & SYMBOL_IFUNC);
	assert_null(binary_find(binary, "printf"));
}

static void exports_need_no_section_headers(void **state)
{
	(void)state;
	specimen_run("gcc -o bare -rdynamic -Wl,--hash-style=gnu names.o names_twin.o\n"
		     "nm -D bare | awk '$2 == \"T\" { print $1, $3 }' >bare.nm\n"
		     "dd if=/dev/zero of=bare bs=1 seek=40 count=8 conv=notrunc status=none\n"
		     "dd if=/dev/zero of=bare bs=1 seek=60 count=4 conv=notrunc status=none");

	g_autoptr(binary_t) binary = specimen_open("bare", NULL);

	for_each_line("cat bare.nm", binary, check_symbol);
}

static void check_import(struct binary *binary, uint64_t slot, const char *name)
{
	size_t count, matches = 0;
	const struct import *imports = binary_imports(binary, &count);

	for (size_t i = 0; i < count; i++)
		matches += imports[i].slot == slot && !strcmp(imports[i].name, name);
	assert_int_equal(matches, 1);
}

static void imports_are_those_of_readelf(void **state)
{
	g_autoptr(binary_t) binary = specimen_open("names", NULL);

	(void)state;
	for_each_line("readelf -rW names | awk '/JUMP_SLO|GLOB_DAT/ { sub(/@.*/, \"\", $5); "
		      "print $1, $5 }'",
		      binary, check_import);
}

static void check_range(struct binary *binary, uint64_t start, const char *end_text)
{
	uint64_t end = g_ascii_strtoull(end_text, NULL, 16);
	struct range range;

	assert_true(binary_range_at(binary, end - 1, &range));
	assert_int_equal(range.start, start);
	assert_int_equal(range.end, end);
}

static void stripped_code_is_bounded_by_unwind_entries(void **state)
{
	static const char *const names[] = { "static", "stripped" };

	(void)state;
	specimen_run("strip -o stripped shapes");
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autoptr(binary_t) binary = specimen_open(names[i], NULL);
		g_autofree char *command = g_strdup_printf(
			"readelf -wf %s | sed -n 's/.* FDE .*pc=\\(.*\\)\\.\\.\\(.*\\)/\\1 \\2/p'",
			names[i]);

		for_each_line(command, binary, check_range);
	}
}

static void a_symbol_without_a_size_reaches_the_next(void **state)
{
	g_autoptr(binary_t) binary = specimen_open("names", NULL);
	struct range range;

	(void)state;
	assert_true(binary_range_at(binary, specimen_address(binary, "sizeless") + 1, &range));
	assert_int_equal(range.start, specimen_address(binary, "sizeless"));
	assert_int_equal(range.end, specimen_address(binary, "after_sizeless"));
}

static void landing_pads_are_the_labels_of_the_compiler(void **state)
{
	(void)state;
	specimen_run("g++ -O2 -S -o shapes.s $SRC/shapes.cpp; g++ -Wa,-L -Wl,--discard-none -o "
		     "labelled shapes.s");

	g_autofree char *expected = specimen_output(
		"sed -n 's/^\t.uleb128 \\(.L[0-9][0-9]*\\)-.*/\\1/p' shapes.s >pads\n"
		"nm labelled | grep -wFf pads | cut -c1-16 | sort -u");
	g_autoptr(binary_t) binary = specimen_open("labelled", NULL);
	g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (!i || symbols[i].address != symbols[i - 1].address)
			binary_landing_pads(binary, symbols[i].address, pads);
	assert_true(pads->len > 0);
	assert_int_equal(pads->len, strlen(expected) / 17);
	for (size_t i = 0; i < pads->len; i++) {
		g_autofree char *text = g_strdup_printf("%016lx", g_array_index(pads, uint64_t, i));

		assert_non_null(strstr(expected, text));
	}
}

static void check_sources(const char *name)
{
	g_autoptr(binary_t) binary = specimen_open(name, NULL);
	g_autofree char *expected = specimen_output("grep -n 'int original(' $SRC/names.c");
	g_autofree char *file = NULL;
	uint32_t line;

	assert_true(binary_source(binary, specimen_address(binary, "original"), &file, &line));
	assert_true(g_str_has_suffix(file, "tests/programs/names.c"));
	assert_int_equal(line, g_ascii_strtoull(expected, NULL, 10));
	assert_true(binary_has_inlined_copies(binary, specimen_address(binary, "sometimes")));
	assert_false(binary_has_inlined_copies(binary, specimen_address(binary, "original")));
}

static void sources_and_inlined_copies(void **state)
{
	(void)state;
	specimen_run(
		"build() { \"$@\" -O2 -w $SRC/names.c $SRC/names_twin.c; }\n"
		"build gcc -o old -gdwarf-4; build gcc -o whole -g -flto; build clang -o clang -g\n"
		"objcopy --compress-debug-sections names packed\n"
		"cp names shared; cp other twin; dwz -m common shared twin");
	for (const char *const *name =
		     (const char *[]){ "names", "old", "whole", "clang", "packed", "shared", NULL };
	     *name; name++)
		check_sources(*name);
}

/* Sets up `root`/bin/program, and tells whether its static functions then have names. */
static bool finds_symbols(const char *set_up)
{
	g_autofree char *command = g_strconcat(
		"rm -rf root; mkdir -p root/bin/.debug root/usr/lib/debug/bin\n"
		"id=$(readelf -n names | sed -n 's/.*Build ID: \\(..\\)/\\1\\//p')\n"
		"tree=root/usr/lib/debug/.build-id/$id.debug; mkdir -p $(dirname $tree)\n"
		"linked() { objcopy -S --add-gnu-debuglink=$1.dbg $1 root/bin/program; }\n",
		set_up, NULL);
	g_autofree char *root = g_build_filename(specimen_directory(), "root", NULL);
	g_autofree char *path = g_build_filename(root, "bin/program", NULL);

	specimen_run(command);

	g_autoptr(binary_t) binary = binary_open(open(path, O_RDONLY), "/bin/program",
						 &(struct binary_options){ .root = root }, NULL);

	return specimen_address(binary, "twin");
}

static void debug_files_are_found_under_the_root(void **state)
{
	(void)state;
	assert_false(finds_symbols("linked names"));
	assert_true(finds_symbols("linked names; cp names.dbg root/bin"));
	assert_true(finds_symbols("linked names; cp names.dbg root/bin/.debug"));
	assert_true(finds_symbols("linked anonymous; cp anonymous.dbg root/usr/lib/debug/bin"));
	assert_true(finds_symbols("strip -o root/bin/program names; cp names.dbg $tree"));
	assert_true(finds_symbols("linked names; cp names.dbg root/moved; ln -s /moved $tree"));
	assert_true(finds_symbols("xz <names.dbg >mini\n"
				  "objcopy -S --add-section .gnu_debugdata=mini names "
				  "root/bin/program"));
}

static void wrong_debug_files_are_rejected(void **state)
{
	(void)state;
	assert_false(finds_symbols("linked names; cp other.dbg root/bin/names.dbg"));
	assert_false(finds_symbols("linked names; cp other.dbg $tree"));
	assert_false(finds_symbols("linked anonymous; cp names.dbg root/bin/anonymous.dbg"));
	assert_false(finds_symbols("linked names; mkfifo $tree root/bin/names.dbg"));
	assert_false(finds_symbols("linked names; ln -s $PWD/names.dbg $tree\n"
				   "ln -s ../../names.dbg root/bin/names.dbg"));
}

static void other_files_get_an_error(void **state)
{
	static const char *const cases[][2] = { { "script", "not an ELF file" },
						{ "names.o", "not a program" },
						{ "short", "damaged" },
						{ ".", "not an ELF file" } };

	(void)state;
	specimen_run("echo '#!/bin/sh' >script; head -c 30 names >short");
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *path = g_build_filename(specimen_directory(), cases[i][0], NULL);
		g_autoptr(GError) error = NULL;

		assert_null(binary_open(open(path, O_RDONLY), path, NULL, &error));
		assert_non_null(strstr(error->message, cases[i][1]));
	}
}

static void a_file_may_shrink_while_open(void **state)
{
	(void)state;
	specimen_run("cp names shrinking");

	g_autoptr(binary_t) binary = specimen_open("shrinking", NULL);

	specimen_run("truncate -s 100 shrinking");
	assert_int_equal(specimen_address(binary, "main"), 0);
}

static void check_classes(const char *name)
{
	g_autoptr(binary_t) binary = specimen_open(name, NULL);
	g_autoptr(GArray) vtables = rtti_vtables(binary);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < vtables->len; i++) {
		const struct vtable *vtable = &g_array_index(vtables, struct vtable, i);
		g_autoptr(GPtrArray) bases = rtti_primary_bases(binary, vtable->address);
		g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(struct pointer));

		rtti_slots(binary, vtable->address, slots);
		g_ptr_array_add(bases, NULL);

		g_autofree char *chain = g_strjoinv(" ", (char **)bases->pdata);
		bool has_area = slots->len > 2 && g_array_index(slots, struct pointer, 2).target;

		g_hash_table_add(seen, g_strdup_printf("%s %s %d", vtable->type, chain, has_area));
	}
	assert_true(g_hash_table_contains(seen, "N3geo4TileE N3geo6SquareE N3geo5ShapeE 1"));
	assert_true(g_hash_table_contains(seen, "N3geo6CircleE N3geo5ShapeE 1"));
}

static void classes_are_found_however_it_is_linked(void **state)
{
	(void)state;
	specimen_run("g++ -O1 -fno-pie -c -o fixed.o $SRC/shapes.cpp\n"
		     "g++ -s -no-pie -o fixed fixed.o; g++ -s -static -o alone fixed.o");
	check_classes("shapes");
	check_classes("fixed");
	check_classes("alone");
}

static void note_arguments_are_located(void **state)
{
	g_autoptr(binary_t) binary = specimen_open("names", NULL);
	g_autofree char *fast = specimen_output("nm names | grep ' fast$'");
	const char *text = "-4@%r13d 1@%ah 8@-16(%rbp,%rcx,4)  -2@$-3 4@40+fast(%rip) 8f@%xmm0 "
			   "8@gone(%rip) 8@%fs:8";
	struct location at;

	(void)state;
	assert_null(location_in_note(binary, text, 0, &at));
	assert_true(at.base == 13 && at.size == 4 && at.is_signed && !at.in_memory);
	assert_null(location_in_note(binary, text, 1, &at));
	assert_true(at.base == 0 && at.shift == 8 && at.size == 1);
	assert_null(location_in_note(binary, text, 2, &at));
	assert_true(at.base == 5 && at.index == 1 && at.scale == 4 && at.offset == -16);
	assert_null(location_in_note(binary, text, 3, &at));
	assert_true(at.base == BASE_NONE && at.offset == -3 && !at.in_memory);
	assert_null(location_in_note(binary, text, 4, &at));
	assert_true(at.base == BASE_FILE && at.in_memory);
	assert_int_equal(at.offset, g_ascii_strtoull(fast, NULL, 16) + 40);
	for (unsigned i = 5; i < 9; i++)
		assert_non_null(location_in_note(binary, text, i, &at));
}

static void a_name_that_explodes_stays_mangled(void **state)
{
	g_autoptr(GString) raw = g_string_new("_Z1f1pIiiE");
	g_autoptr(GString) text = g_string_new(NULL);

	(void)state;
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		g_string_append_printf(raw, "S_IS%c_S%c_E", *digit, *digit);
	assert_false(name_demangle(raw->str, NAME_FULL, text));
	assert_string_equal(text->str, raw->str);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_are_those_of_nm),
		cmocka_unit_test(exports_need_no_section_headers),
		cmocka_unit_test(imports_are_those_of_readelf),
		cmocka_unit_test(stripped_code_is_bounded_by_unwind_entries),
		cmocka_unit_test(a_symbol_without_a_size_reaches_the_next),
		cmocka_unit_test(landing_pads_are_the_labels_of_the_compiler),
		cmocka_unit_test(sources_and_inlined_copies),
		cmocka_unit_test(debug_files_are_found_under_the_root),
		cmocka_unit_test(wrong_debug_files_are_rejected),
		cmocka_unit_test(other_files_get_an_error),
		cmocka_unit_test(a_file_may_shrink_while_open),
		cmocka_unit_test(classes_are_found_however_it_is_linked),
		cmocka_unit_test(note_arguments_are_located),
		cmocka_unit_test(a_name_that_explodes_stays_mangled),
	};

	return cmocka_run_group_tests(tests, build, NULL);
}
