/* Quantities and untrusted text, as people type and read them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/text.h"
#include "model/units.h"

static uint64_t duration(const char *text)
{
	uint64_t ns;

	return parse_duration(text, &ns, NULL) ? ns : UINT64_MAX;
}

static void durations_are_read_exactly_or_refused(void **state G_GNUC_UNUSED)
{
	static const char *const wrong[] = { "",     "ms",  "-1s",  "1,5s",   "1e3",
					     "1m30", "5 x", "1 2s", "1.2.3s", "99999999999h" };

	assert_int_equal(duration("10"), 10 * NS_PER_S);
	assert_int_equal(duration(" 1.5 MS "), 1500000);
	assert_int_equal(duration("2m30s"), 150 * NS_PER_S);
	assert_int_equal(duration(".5µs"), 500);
	assert_int_equal(duration(format_offset(31536000123456789).text), 31536000123456789);
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		assert_int_equal(duration(wrong[i]), UINT64_MAX);
}

static void sizes_and_percentages_are_read(void **state G_GNUC_UNUSED)
{
	uint64_t bytes;
	double share;

	assert_true(parse_size("64K", &bytes, NULL) && bytes == 65536);
	assert_true(parse_size("1.5 MiB", &bytes, NULL) && bytes == 3 << 19);
	assert_false(parse_size("64Q", &bytes, NULL));
	assert_true(parse_percent("0.5 %", &share, NULL) && share == 0.005);
	assert_true(parse_percent("5", &share, NULL) && share == 0.05);
	assert_false(parse_percent("0.05", &share, NULL));
}

static void quantities_are_printed(void **state G_GNUC_UNUSED)
{
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(999700).text, "1.00 ms");
	assert_string_equal(format_duration(12345678901).text, "12.3 s");
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_size(65536).text, "64.0 KiB");
	assert_string_equal(format_moment(1685536022123456789, -12600, 3).text,
			    "2023-05-31T08:57:02.123-03:30");
	assert_string_equal(format_moment(-1, 0, 9).text, "1969-12-31T23:59:59.999999999Z");
}

static void assert_text(char *got, const char *expected)
{
	assert_string_equal(got, expected);
	g_free(got);
}

static void untrusted_bytes_stay_text(void **state G_GNUC_UNUSED)
{
	assert_text(text_printable("a\033[2J\n\xff\xc2\x9b\xe2\x80\xae é\xe2"),
		    "a\\x1b[2J\\n\\xff\\u009b\\u202e é\\xe2");
}

static void long_names_lose_the_least_telling_part_first(void **state G_GNUC_UNUSED)
{
	const char *name = "llvm::Map<int, std::pair<a, b>>::insert(llvm::Key const&, int)";

	assert_text(text_fit(name, 50), "llvm::Map<int, std::pair<a, b>>::insert(..)");
	assert_text(text_fit(name, 30), "llvm::Map<..>::insert(..)");
	assert_text(text_fit(name, 20), "llvm::..::insert(..)");
	assert_text(text_fit("一二三四五六七八九十", 11), "一..八九十");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_exactly_or_refused),
		cmocka_unit_test(sizes_and_percentages_are_read),
		cmocka_unit_test(quantities_are_printed),
		cmocka_unit_test(untrusted_bytes_stay_text),
		cmocka_unit_test(long_names_lose_the_least_telling_part_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
