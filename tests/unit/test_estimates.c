/* What the stack builder makes of regions that were traced only in windows. */
#include "fixture.h"

/* In each 10 us, r1 takes 6, and r2 within it takes 2. Each seen event adds 1 us of probe. */
static uint64_t run_sampled(uint64_t (*watched)(int millisecond))
{
	uint64_t now = 0, stolen = 0, was = 6;

	ENTER(0, 0, 900);
	for (int i = 0; i < 100000; i++) {
		static const uint64_t steps[] = { 4000, 2000, 2000, 2000 };
		uint64_t is = watched(i / 100);

		for (uint32_t id = 1; id <= 2; id++) {
			if ((is ^ was) >> id & 1)
				feed((struct event){ now, 0, stolen, NO_THREAD, id, 0,
						     is >> id & 1 ? EVENT_WATCH : EVENT_PAUSE, 0 });
		}
		was = is;
		for (uint32_t j = 0; j < 4; j++) {
			uint32_t id = j == 0 || j == 3 ? 1 : 2;

			now += steps[j];
			if (!(is >> id & 1))
				continue;
			feed((struct event){ now += 1000, 900 - 100 * id, 0, 0, id, 1000,
					     j < 2 ? EVENT_ENTER : EVENT_RETURN, 0 });
			stolen += 1000;
		}
	}
	builder_sink(builder)->progress(builder_sink(builder),
					&(struct progress){ .time_ns = now, .stolen_ns = stolen });
	profile = builder_snapshot(builder);
	return now;
}

static void check_sampled(uint64_t (*watched)(int millisecond))
{
	uint64_t length = run_sampled(watched);

	assert_true(row(1)->coverage < 0.5 && row(0)->coverage == 1 && row(0)->estimated);
	assert_about(row(1)->estimated_calls, 100000);
	assert_about(row(2)->estimated_calls, 100000);
	assert_about(row(1)->estimated_inclusive_ns, 600 * NS_PER_MS);
	assert_about(row(0)->net_exclusive_ns, 400 * NS_PER_MS);
	assert_about(row(1)->estimated_exclusive_ns, 400 * NS_PER_MS);
	assert_about(row(2)->estimated_exclusive_ns, 200 * NS_PER_MS);
	assert_int_equal(row(0)->tally.exclusive.wall_ns + row(1)->tally.exclusive.wall_ns +
				 row(2)->tally.exclusive.wall_ns,
			 length);
}

static uint64_t together(int millisecond)
{
	return millisecond % 10 ? 0 : 6;
}

static uint64_t overlapping(int millisecond)
{
	return (millisecond % 10 < 2 ? 2 : 0) | ((millisecond + 9) % 10 < 2 ? 4 : 0);
}

static uint64_t inner_always(int millisecond)
{
	return millisecond % 10 ? 4 : 6;
}

static void sampled_regions_are_estimated_from_net_time(void **state G_GNUC_UNUSED)
{
	check_sampled(together);
}

static void a_region_seen_under_a_sampled_sibling_is_subtracted_once(void **state G_GNUC_UNUSED)
{
	check_sampled(overlapping);
}

static void an_exact_child_of_a_sampled_region_is_subtracted_once(void **state G_GNUC_UNUSED)
{
	check_sampled(inner_always);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BUILDER_TEST(sampled_regions_are_estimated_from_net_time),
		BUILDER_TEST(a_region_seen_under_a_sampled_sibling_is_subtracted_once),
		BUILDER_TEST(an_exact_child_of_a_sampled_region_is_subtracted_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
