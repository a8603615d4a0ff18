#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "capture/rules/variables.h"
#include "plan/rules/rule_set.h"
#include "plan/rules/texts.h"

static struct rule_set *parse(const char *bytes, size_t size, GError **error)
{
	struct rule_set *set = rule_set_create(false);

	if (!rule_set_add(set, "f", bytes, size, NULL, error) || !rule_set_finish(set, error))
		g_clear_pointer(&set, rule_set_destroy);
	return set;
}

static void expect_error(const char *text, const char *start)
{
	g_autoptr(GError) error = NULL;

	assert_null(parse(text, strlen(text), &error));
	if (!g_str_has_prefix(error->message, start))
		fail_msg("%s\ngave %s", text, error->message);
}

static void mistakes_have_a_line_a_column_and_a_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "# note\r\n  cuont f",
		  "f:2:3: unknown rule or clause 'cuont'; did you mean count?" },
		{ "count f\n  as \"caf\u00e9\" bye arg0", "f:2:13: unknown rule or clause 'bye'" },
		{ "count f as \"open\ncount g", "f:1:12: this string does not end" },
		{ "count f as \u201cx\u201d", "f:1:12: a string needs plain quotes" },
		{ "count f as omp.fork", "f:1:12: text goes in quotes" },
		{ "count f as calls", "f:1:12: no rule sets a variable 'calls'" },
		{ "count f if arg0 = 1", "f:1:17: write '==' to compare" },
		{ "count f if arg0 && arg1", "f:1:17: write 'and'" },
		{ "count f if arg0 >\n\n", "f:1:18: expected a value" },
		{ "count f if arg0 > 1.5", "f:1:19: '1.5' is not a whole number" },
		{ "count f by arg12", "f:1:12: arguments go from arg0 to arg11" },
		{ "count f by srt(arg0)", "f:1:12: unknown function 'srt'; did you mean str?" },
		{ "count f by [arg0 + arg1]", "f:1:13: an address is an argument" },
		{ "count f by [[[[arg0]]]]", "f:1:13: at most 3 pointers" },
		{ "count f by 1 by 2", "f:1:14: this rule already has 'by'" },
		{ "count f to g", "f:1:9: 'to' does not go with 'count'" },
		{ "count f when fast", "f:1:14: no 'option fast'" },
		{ "count f limit 0", "f:1:15: a limit is from 1" },
		{ "count libc:", "f:1:7: selector 'libc:', column 6: a function is missing" },
		{ "count usdt(query)", "f:1:12: a probe is written PROVIDER:NAME" },
		{ "count entry(f", "f:1:14: expected ')'" },
		{ "count passed(f, 1)", "f:1:17: expected one of arg0 to arg5" },
		{ "span f", "f:1:7: expected 'to'" },
		{ "span f to g key arg0 as str(arg1)", "f:1:13: a span with a key and a computed" },
		{ "time exit(f)", "f:1:6: 'time' takes whole functions" },
		{ "value retval at f", "f:1:7: retval is known only at exit" },
		{ "value retval at exit(f) by arg0", "f:1:28: arguments are gone at an exit" },
		{ "value str(arg0) at f", "f:1:1: only a number" },
		{ "set arg0 = 1 at f", "f:1:5: expected the name of a variable" },
		{ "set a = 1 at f count g by a[1]", "f:1:27: 'a' is used both with and without" },
		{ "# nothing", "f has no rules" },
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect_error(cases[i][0], cases[i][1]);
	expect_error("count f\n\tby ?",
		     "f:2:5: expected a value, such as arg0, 1 or \"text\", found "
		     "'?'\n   by ?\n      ^");
}

static void deep_and_large_texts_are_refused(void **state)
{
	g_autofree char *brackets = g_strnfill(500000, '(');
	g_autofree char *deep = g_strconcat("count f by ", brackets, NULL);
	g_autofree char *large = g_strnfill(RULE_TEXT_LIMIT + 1, ' ');

	(void)state;
	expect_error(deep, "f:1:268: an expression has more than 256 terms");
	expect_error(large, "f is larger than 1 MiB");
}

static void check_sample(const char *bytes, size_t size)
{
	struct rule_set *set = parse(bytes, size, NULL);

	assert_non_null(set);
	assert_int_equal(set->rules->len, 2);

	const struct rule *rule = set->rules->pdata[1];
	const struct point *point = &g_array_index(rule->stages[0].points, struct point, 0);

	assert_string_equal(rule->where, "f:3:1");
	assert_string_equal(point->selector->text, "ns::g<int, 2>(char, int)");
	assert_string_equal(rule->name->text, "a # b");
	rule_set_destroy(set);
}

static void files_as_people_save_them(void **state)
{
	static const char *const texts[] = {
		"# c\ncount f\ncount ns::g<int, 2>(char, int) as \"a # b\"\n",
		"\ufeff# c\r\ncount f\r\ncount ns::g<int, 2>(char, int)\r\n as 'a # b'",
		"# c\rcount f\rcount entry( ns::g<int, 2>(char, int) )\ras \"a # b\" # why\r",
		"# caf\xe9\n \tcount\u00a0f  \ncount 'ns::g<int, 2>(char, int)' as\"a # b\"\n\n \n",
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		check_sample(texts[i], strlen(texts[i]));

	size_t size;
	g_autofree char *wide = g_convert(texts[1], -1, "UTF-16LE", "UTF-8", NULL, &size, NULL);

	check_sample(wide, size);
}

static void only_what_is_used_is_fetched(void **state)
{
	const char *text = "time f by str([[arg1 + 8] - 16] + 2, u32[arg1]) if u32[arg1] > 0";
	struct rule_set *set = parse(text, strlen(text), NULL);
	const struct stage *stage = &((struct rule *)set->rules->pdata[0])->stages[0];

	(void)state;
	assert_int_equal(stage->read_count, 2);
	assert_true(stage->reads[0].loads == 1 && stage->reads[0].size == 4);
	assert_true(stage->reads[1].string && stage->reads[1].length == 0);
	assert_memory_equal(stage->reads[1].offsets, ((int32_t[]){ 8, -16, 2 }), 12);
	rule_set_destroy(set);
}

static size_t count_rules(const char *preset, bool developer)
{
	struct rule_set *set = rule_set_create(developer);
	bool good = rule_set_add_preset(set, preset, NULL) && rule_set_finish(set, NULL);
	size_t count = good ? set->rules->len : 0;

	rule_set_destroy(set);
	return count;
}

static void presets_have_levels_and_options(void **state)
{
	(void)state;
	for (const struct preset *preset = builtin_presets(); preset->name; preset++)
		assert_true(count_rules(preset->name, false) > 0);
	assert_true(count_rules("openmp", true) > count_rules("openmp", false));
	assert_true(count_rules(" postgres: by-query ", false) > count_rules("postgres", false));
	assert_int_equal(count_rules("postgres:by-text", false), 0);
	assert_int_equal(count_rules("/dev/zero", false), 0);
}

static void literals_are_folded(void **state)
{
	static const char *const cases[][2] = {
		{ " SELECT a1,\n\tb FROM t2 WHERE x = -1.5e-3 AND y=$2; ",
		  "SELECT a1, b FROM t2 WHERE x = ? AND y=?" },
		{ "a - 1 + -2", "a - ? + ?" },
		{ "in (1, 2,3, 'it''s') /* trace 7 */ -- 8\nlimit .5", "in (?, ...) limit ?" },
		{ "E'\\'' || $x$ ' $$ $x$ || \"col 1\" || '\\' || e",
		  "? || ? || \"col 1\" || ? || e" },
		{ "cut 'short", "cut ?" },
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GString) folded = g_string_new(NULL);

		fold_literals(cases[i][0], folded);
		assert_string_equal(folded->str, cases[i][1]);
	}
}

static void template_arguments(void **state)
{
	static const char *const expected[] = { "", "a::B<int, 2>", "void (int, char)", "C<D>",
						"" };

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
		g_autoptr(GString) found = g_string_new(NULL);

		template_argument("M<a::B<int, 2>, void (int, char), C<D> >", (int64_t)i, found);
		assert_string_equal(found->str, expected[i]);
	}
}

static void tables_keep_their_latest_entries(void **state)
{
	struct variable_place place = { .keyed = true, .process = 1 };
	struct variables variables;

	(void)state;
	variables_init(&variables, 1);
	for (place.key = 1; place.key <= 3UL * TABLE_ENTRY_LIMIT; place.key++)
		variables_set(&variables, &place,
			      (struct value){ VALUE_NUMBER, (int64_t)place.key, NULL });
	place.key = 2UL * TABLE_ENTRY_LIMIT;
	assert_int_equal(variables_get(&variables, &place).number, place.key);
	place.process = 2;
	assert_int_equal(variables_get(&variables, &place).kind, VALUE_UNSET);
	place.process = place.key = 1;
	assert_int_equal(variables_get(&variables, &place).kind, VALUE_UNSET);
	variables_deinit(&variables);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mistakes_have_a_line_a_column_and_a_cause),
		cmocka_unit_test(deep_and_large_texts_are_refused),
		cmocka_unit_test(files_as_people_save_them),
		cmocka_unit_test(only_what_is_used_is_fetched),
		cmocka_unit_test(presets_have_levels_and_options),
		cmocka_unit_test(literals_are_folded),
		cmocka_unit_test(template_arguments),
		cmocka_unit_test(tables_keep_their_latest_entries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
