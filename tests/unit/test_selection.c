#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fnmatch.h>
#include <string.h>

#include "binary/name.h"
#include "plan/pattern.h"
#include "plan/selection.h"
#include "specimen.h"

static struct binary *names, *shapes;

static int build(void **state)
{
	(void)state;
	specimen_run("gcc -O3 -g -w -o names $SRC/names.c $SRC/names_twin.c; strip -o bare names\n"
		     "g++ -O2 -shared -fPIC -Wl,-soname,libgeo.so.2 -o shapes $SRC/shapes.cpp");
	names = specimen_open("names", NULL);
	shapes = specimen_open("shapes", NULL);
	return 0;
}

static int release(void **state)
{
	(void)state;
	binary_close(names);
	binary_close(shapes);
	return 0;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *describe(const struct choice *choice)
{
	GString *text = g_string_new(choice->region.name);

	for (char **alias = choice->region.aliases; alias && *alias; alias++)
		g_string_append_printf(text, "=%s", *alias);
	for (size_t i = 0; choice->entries->len > 1 && i < choice->entries->len; i++)
		if (g_array_index(choice->entries, struct choice_entry, i).part)
			g_string_append(text, "+part");
	return g_string_free(text, FALSE);
}

/* The rows in alphabetical order, or else the error. */
static char *outcome(const struct candidate *candidate, const char *include, const char *exclude)
{
	g_autoptr(GError) error = NULL;
	struct selection *selection = selection_create((char *[]){ (char *)include, NULL },
						       (char *[]){ (char *)exclude, NULL }, &error);

	if (!selection)
		return g_strdup(error->message);

	g_autoptr(GPtrArray) choices = selection_choose(selection, candidate);
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();

	for (size_t i = 0; i < choices->len; i++) {
		g_ptr_array_add(rows, describe(choices->pdata[i]));
		assert_true(selection_covers(selection, candidate, choices->pdata[i]));
	}
	g_ptr_array_sort(rows, compare_texts);
	g_ptr_array_add(rows, NULL);
	g_ptr_array_add(binaries, candidate->binary);
	selection_check(selection, binaries, "target", "-p 1", &error);
	selection_destroy(selection);
	return error ? g_strdup(error->message) : g_strjoinv("; ", (char **)rows->pdata);
}

static void expect(struct binary *binary, const char *include, const char *rows)
{
	const struct candidate candidate = { binary, true, "started-as", NULL, NULL };
	g_autofree char *found = outcome(&candidate, include, NULL);

	assert_string_equal(found, rows);
}

static void expect_error(struct binary *binary, const char *include, const char *words)
{
	g_autofree char *found =
		outcome(&(struct candidate){ .binary = binary, .executable = true }, include, NULL);

	if (!strstr(found, words))
		fail_msg("'%s' gave: %s", include, found);
}

static void one_function_is_one_row(void **state)
{
	(void)state;
	assert_true(specimen_address(names, "guarded.part.0"));
	assert_true(specimen_address(names, "guarded.part.0.cold"));
	expect(names, "guard*", "guarded+part");
	expect(names, "guarded.part.0", "guarded+part");
	expect(names, "original", "original=nickname");
	expect(names, "nickname", "nickname=original");
	expect(names, "pick", "pick=pick_fast=pick_slow");
	expect(names, "resolve_pick", "resolve_pick");
	expect_error(names, "guarded.part.0.cold", "is a part of guarded");
}

static void many_selectors_find_what_each_does_alone(void **state)
{
	(void)state;
	const struct candidate candidate = { .binary = shapes, .executable = true };
	struct selection *selection = selection_create(NULL, NULL, NULL);
	g_autoptr(GPtrArray) all = selection_choose(selection, &candidate);
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	selection_destroy(selection);
	for (guint i = 0; i < all->len; i += 2)
		g_ptr_array_add(texts, ((struct choice *)all->pdata[i])->region.name);
	assert_true(texts->len > 5);
	g_ptr_array_add(texts, NULL);
	selection = selection_create((char **)texts->pdata, NULL, NULL);

	g_autoptr(GPtrArray) half = selection_choose(selection, &candidate);

	selection_destroy(selection);
	for (guint i = 0, next = 0; i < all->len; i++) {
		const struct region *region = &((struct choice *)all->pdata[i])->region;

		if (!g_strv_contains((const char **)texts->pdata, region->name))
			continue;
		assert_true(next < half->len);
		assert_int_equal(((struct choice *)half->pdata[next++])->region.address,
				 region->address);
	}
	assert_true(half->len < all->len);
}

static void static_namesakes_are_two_rows(void **state)
{
	(void)state;
	assert_true(specimen_address(names, "scaled.constprop.1.isra.0") ||
		    specimen_address(names, "scaled.constprop.1"));
	expect(names, "twin", "twin; twin");
	expect(names, "scaled", "scaled; scaled");
}

static bool read_slot(void *data, uint64_t slot, uint64_t *address)
{
	(void)slot;
	*address = *(uint64_t *)data;
	return true;
}

static void a_relocated_slot_settles_an_ifunc(void **state)
{
	uint64_t value = specimen_address(names, "pick_fast");
	const struct candidate candidate = { names, true, NULL, read_slot, &value };
	g_autofree char *relocated = outcome(&candidate, "pick*", NULL);

	(void)state;
	assert_string_equal(relocated, "pick=pick_fast; pick_slow");
	value++;

	g_autofree char *early = outcome(&candidate, "pick", NULL);

	assert_string_equal(early, "pick=pick_fast=pick_slow");
}

static void excluding_one_name_excludes_the_function(void **state)
{
	g_autofree char *rows =
		outcome(&(struct candidate){ .binary = names }, "*i[gz]*", "nickname");

	(void)state;
	assert_string_equal(rows, "after_sizeless; sizeless");
}

static void cpp_names_as_people_write_them(void **state)
{
	(void)state;
	expect(shapes, "geo::measure",
	       "geo::measure(char const*); geo::measure(char*); geo::measure(geo::Shape const&)");
	expect(shapes, "geo::measure(char *)", "geo::measure(char*)");
	expect(shapes, "_ZN3geo7measureEPc", "geo::measure(char*)");
	expect(shapes, "::geo::Grid::operator[]", "geo::Grid::operator[](int) const");
	expect(shapes, "geo::Grid::operator[](int)", "geo::Grid::operator[](int) const");
	expect(shapes, "*::operator<<", "geo::Grid::operator<<(int) const");
	expect(shapes, "geo::Grid::operator*", "geo::Grid::operator*() const");
	expect(shapes, "*operator\\*", "geo::Grid::operator*() const");
	expect(shapes, "geo::twice", "geo::twice<int>(int); geo::twice<long>(long)");
	expect(shapes, "long geo::twice<long>(long)", "geo::twice<long>(long)");
	expect(shapes, "geo::label", "geo::label[abi:cxx11](int)");
	expect(shapes, "geo::label[abi:cxx11]", "geo::label[abi:cxx11](int)");
}

static void modules_by_any_of_their_names(void **state)
{
	static const char *const selectors[] = {
		"shapes:catches",     "libgeo.so.2:catches",	  "libgeo:catches", "libg*:catch?s",
		"started-as:catches", " /opt/shapes : catches\r", "*:catches",
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(selectors); i++)
		expect(shapes, selectors[i], "catches");
	expect(shapes, "libgeo:geo::twice<int>", "geo::twice<int>(int)");
	expect_error(shapes, "libge:catches", "no module matches 'libge'");
}

static void functions_by_address(void **state)
{
	g_autoptr(binary_t) bare = specimen_open("bare", NULL);
	uint64_t address = specimen_address(names, "original");
	g_autofree char *plus = g_strdup_printf("bare+%#lx", address);
	g_autofree char *colon = g_strdup_printf("bare:0X%lX", address);
	g_autofree char *alone = g_strdup_printf("%#lx", address);
	g_autofree char *inside = g_strdup_printf("bare+%#lx", address + 1);

	(void)state;
	g_autofree char *row = g_strdup_printf("started-as+%#lx", address);

	expect(bare, plus, row);
	expect(bare, colon, row);
	expect(bare, row, row);
	expect(names, alone, "nickname=original");
	expect_error(bare, inside, plus);
	expect_error(bare, "0x7f0000001000", "not in the code of bare");
	expect_error(bare, NULL, "stripped");
}

static void mistakes_are_explained(void **state)
{
	(void)state;
	expect_error(names, "orignal", "did you mean original? `spent list -p 1 'orig*'`");
	expect_error(names, "vanished", "vanished was inlined");
	expect_error(names, "printf", "a library defines it");
	expect_error(shapes, "measure", "did you mean geo::measure?");
	expect_error(names, "names:", "column 7: a function is missing");
	expect_error(names, ":main", "column 1: a module must come");
	expect_error(names, "names+0x12g", "column 7: '0x12g' is not a hexadecimal");
}

static enum match match(const char *text, const char *raw, uint32_t flags)
{
	struct pattern *pattern = pattern_create(text);
	enum match result =
		pattern_match_symbol(pattern, &(struct symbol){ .name = raw, .flags = flags });

	pattern_destroy(pattern);
	return result;
}

static void rust_and_go_names(void **state)
{
	const char *legacy = "_ZN4demo5parse17h0123456789abcdefE.llvm.77";

	(void)state;
	assert_int_equal(match("demo::parse", legacy, 0), MATCH_EXACT);
	assert_int_equal(match("demo::parse::h0123456789abcdef", legacy, 0), MATCH_EXACT);
	assert_int_equal(match("demo::parse", "_RINvCs1234_4demo5parsemEB2_", 0), MATCH_EXACT);
	assert_int_equal(match("main.(*T).G*", "main.(*T).Get", SYMBOL_GO), MATCH_GLOB);
	assert_int_equal(match("main.(*T).Get", "main.(*BigT).Get", SYMBOL_GO), MATCH_NONE);
	assert_int_equal(match("main.Map", "main.Map[go.shape.int]", SYMBOL_GO), MATCH_EXACT);
	assert_int_equal(match("main", "main.part", SYMBOL_GO), MATCH_NONE);
}

static void globs_agree_with_fnmatch(void **state)
{
	static const char *const pieces[] = { "a", "b", "c", "*", "?", "[ab]", "[!a]", "[a-b]" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	(void)state;
	for (int round = 0; round < 20000; round++) {
		g_autoptr(GString) glob = g_string_new(NULL);
		g_autoptr(GString) name = g_string_new(NULL);

		for (int i = g_rand_int_range(random, 0, 6); i > 0; i--)
			g_string_append(glob, pieces[g_rand_int_range(random, 0, 8)]);
		for (int i = g_rand_int_range(random, 0, 7); i > 0; i--)
			g_string_append(name, pieces[g_rand_int_range(random, 0, 3)]);
		assert_int_equal(match(glob->str, name->str, 0) != MATCH_NONE,
				 fnmatch(glob->str, name->str, 0) == 0);
	}
}

/* The shortcut past demangling must never lose a function. */
static void every_name_of_libstdcxx_finds_its_symbol(void **state)
{
	g_autofree char *path = specimen_output("g++ -print-file-name=libstdc++.so.6");
	g_autoptr(binary_t) library = specimen_open(g_strchomp(path), NULL);
	g_autoptr(GString) stem = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	size_t count;
	const struct symbol *symbols = binary_symbols(library, &count);

	(void)state;
	assert_true(count > 1000);
	for (size_t i = 0; i < count; i++) {
		symbol_stem(&symbols[i], stem);
		name_demangle(stem->str, i % 2 ? NAME_FULL : NAME_TYPED, text);
		if (!match(text->str, symbols[i].name, 0))
			fail_msg("%s", text->str);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_function_is_one_row),
		cmocka_unit_test(many_selectors_find_what_each_does_alone),
		cmocka_unit_test(static_namesakes_are_two_rows),
		cmocka_unit_test(a_relocated_slot_settles_an_ifunc),
		cmocka_unit_test(excluding_one_name_excludes_the_function),
		cmocka_unit_test(cpp_names_as_people_write_them),
		cmocka_unit_test(modules_by_any_of_their_names),
		cmocka_unit_test(functions_by_address),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(rust_and_go_names),
		cmocka_unit_test(globs_agree_with_fnmatch),
		cmocka_unit_test(every_name_of_libstdcxx_finds_its_symbol),
	};

	return cmocka_run_group_tests(tests, build, release);
}
