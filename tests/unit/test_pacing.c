/* Rates of hot functions from the calls of cooler ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "capture/pacing.h"

/* Each letter is a call: `f` of the hot function, `r` and `w` of two pacers. A digit is a thread.
 */
static double rate_in(const char *calls, uint32_t until)
{
	g_autoptr(GArray) log = g_array_new(FALSE, FALSE, sizeof(struct logged_call));
	struct pace hot = { .until = until };
	struct pace reads = { .rate = 10, .until = UINT32_MAX };
	struct pace writes = { .rate = 7, .until = UINT32_MAX };
	struct logged_call call = { .thread = 1 };

	for (; *calls; calls++) {
		if (g_ascii_isdigit(*calls)) {
			call.thread = (uint32_t)g_ascii_digit_value(*calls);
			continue;
		}
		call.pace = *calls == 'f' ? &hot : *calls == 'r' ? &reads : &writes;
		call.place = log->len;
		g_array_append_val(log, call);
	}
	pacing_sort(log);
	return pacing_rate(log, &hot, &writes);
}

static void cut_segments_do_not_count(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("ffrfffrfffrfffrf", 99), 30, 1e-9);
}

static void where_the_window_fell_does_not_matter(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("wwwwwwwwrfffrfffrfffr", 99), 30, 1e-9);
}

static void each_kind_of_work_adds_its_part(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("rfffrfffrfffwfwfwfr", 99), 37, 1e-9);
}

/* Untraced, a turn of the loop `r` has 0.7 calls of `w`. Slowed, it has four of each. */
static void a_loop_that_does_more_in_a_turn_is_allowed_for(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("rffffwwwwrffffwwwwrffffwwwwr", 99), 7, 1e-9);
}

static void calls_after_it_left_do_not_count(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("rfffrfffrfffrrrrrrr", 13), 30, 1e-9);
}

static void threads_are_apart(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("1rf2w1f2w1fr2ww1fff2w1rfffr", 99), 30, 1e-9);
}

static void a_burst_longer_than_the_window_has_no_rate(void **state G_GNUC_UNUSED)
{
	assert_float_equal(rate_in("rfrfrfrffffffffffffffff", 99), 0, 0);
	assert_float_equal(rate_in("ffffffff", 99), 0, 0);
	assert_float_equal(rate_in("rffffffffr", 99), 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cut_segments_do_not_count),
		cmocka_unit_test(where_the_window_fell_does_not_matter),
		cmocka_unit_test(each_kind_of_work_adds_its_part),
		cmocka_unit_test(a_loop_that_does_more_in_a_turn_is_allowed_for),
		cmocka_unit_test(calls_after_it_left_do_not_count),
		cmocka_unit_test(threads_are_apart),
		cmocka_unit_test(a_burst_longer_than_the_window_has_no_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
