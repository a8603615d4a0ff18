/* The stack builder on hand-made events: blind calls, spans, sampling, limits and resets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/units.h"
#include "script.h"

static struct builder *builder;
static struct profile *profile;

static int start(void **state)
{
	(void)state;
	builder = builder_create(NULL);
	script_begin(builder_sink(builder));
	return 0;
}

static int stop(void **state)
{
	(void)state;
	g_clear_pointer(&builder, builder_destroy);
	g_clear_pointer(&profile, profile_destroy);
	return 0;
}

static void feed(struct event event)
{
	builder_sink(builder)->events(builder_sink(builder), &event, 1);
}

#define EVENT(what, time, ...) \
	feed((struct event){ .kind = EVENT_##what, .time_ns = time, __VA_ARGS__ })
#define ENTER(time, id, at, ...) EVENT(ENTER, time, .region = id, .frame = at, __VA_ARGS__)
#define RETURN(time, id, at, ...) EVENT(RETURN, time, .region = id, .frame = at, __VA_ARGS__)
#define KEYED(what, time, key, on) \
	EVENT(what, time, .region = SCRIPT_SPAN, .flags = SPAN_KEYED, .value = key, .thread = on)

static void look_at(uint64_t time_ns)
{
	script_end(builder_sink(builder), time_ns);
	profile_destroy(profile);
	profile = builder_snapshot(builder);
}

static const struct row *row(uint32_t region)
{
	g_autofree char *name = g_strdup_printf("r%u", region);
	const struct row *found = find_row(profile->tables.regions, name);

	assert_non_null(found);
	return found;
}

#define assert_totals(region, count, inclusive_ns, exclusive_ns) \
	do { \
		assert_int_equal(row(region)->tally.calls, count); \
		assert_int_equal(row(region)->tally.inclusive.wall_ns, inclusive_ns); \
		assert_int_equal(row(region)->tally.exclusive.wall_ns, exclusive_ns); \
	} while (0)
#define assert_about(got, expected) assert_in_range(got, (expected)*0.97, (expected)*1.03)

static void mutual_recursion_counts_each_region_once(void **state G_GNUC_UNUSED)
{
	const uint64_t depth = 100000;

	for (uint64_t i = 0; i < depth; i++)
		ENTER(i, i % 2, 16 * (depth - i));
	for (uint64_t i = depth; i-- > 0;)
		RETURN(2 * depth - 1 - i, i % 2, 16 * (depth - i));
	look_at(2 * depth);
	assert_totals(0, depth / 2, 2 * depth - 1, depth);
	assert_totals(1, depth / 2, 2 * depth - 3, depth - 1);
	assert_int_equal(profile->limits, 0);
}

static void a_call_at_the_same_frame_is_a_tail_call_only_if_it_can_be(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 100, .flags = ENTER_BLIND | ENTER_DIRECT, .value = 7);
	ENTER(10, 1, 100, .value = 7);
	RETURN(30, 1, 100);
	ENTER(40, 2, 100, .flags = ENTER_BLIND, .value = 8);
	ENTER(50, 3, 100, .flags = ENTER_NO_TAIL, .value = 8);
	ENTER(60, 4, 100, .flags = ENTER_BLIND);
	look_at(100);
	assert_totals(0, 1, 30, 10);
	for (uint32_t region = 2; region <= 4; region++) {
		assert_totals(region, 1, 0, 0);
		assert_int_equal(row(region)->tally.unmeasured, 1);
	}
}

static void a_counted_call_is_not_a_child_of_one_that_ended_unseen(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 100, .flags = ENTER_BLIND);
	EVENT(COUNT, 10, .region = SCRIPT_LEAF, .frame = 100);
	look_at(100);
	assert_int_equal(g_array_index(profile->tree, struct node, 1).parent, NO_NODE);
	assert_int_equal(g_array_index(profile->tree, struct node, 0).unmeasured, 1);
}

static uint32_t parent_of(uint32_t region)
{
	const struct node *nodes = (const struct node *)profile->tree->data;
	size_t i = 0;

	while (i < profile->tree->len && nodes[i].region_id != region)
		i++;
	assert_true(i < profile->tree->len);
	return nodes[i].parent == NO_NODE ? NO_REGION : nodes[nodes[i].parent].region_id;
}

static void a_blind_call_is_a_parent_only_once_it_is_seen_to_end(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 300);
	ENTER(10, 1, 200, .flags = ENTER_BLIND);
	ENTER(20, 2, 100);
	RETURN(30, 2, 100);
	look_at(40);
	assert_int_equal(parent_of(2), 0);
	RETURN(50, 1, 200);
	ENTER(60, 3, 200);
	ENTER(65, 4, 200, .flags = ENTER_BLIND);
	ENTER(70, 5, 100);
	EVENT(UNWIND, 80, .frame = 300);
	look_at(100);
	assert_int_equal(parent_of(2), 1);
	assert_int_equal(parent_of(5), 0);
	assert_int_equal(row(3)->tally.unmeasured + row(4)->tally.unmeasured, 2);
	assert_totals(0, 1, 100, 50);
}

static bool is_r1(void *unused G_GNUC_UNUSED, const struct region *region)
{
	return g_str_equal(region->name, "r1");
}

static void nothing_is_within_a_call_that_may_have_ended(void **state G_GNUC_UNUSED)
{
	builder_destroy(builder);
	builder = builder_create(&(struct builder_options){ .is_within = is_r1 });
	script_begin(builder_sink(builder));
	for (uint64_t at = 0; at <= 100; at += 100) {
		ENTER(at, 1, 200, .flags = ENTER_BLIND);
		EVENT(COUNT, at + 10, .region = SCRIPT_LEAF, .frame = 100);
		EVENT(COUNTER, at + 15, .region = SCRIPT_COUNTER, .value = 7);
		EVENT(SPAN_BEGIN, at + 20, .region = SCRIPT_SPAN);
		look_at(at + 25);
		assert_int_equal(profile->tables.regions->len + profile->tree->len, 2);
		RETURN(at + 30, at ? 1 : 0, 200);
		EVENT(SPAN_END, at + 50, .region = SCRIPT_SPAN);
	}
	look_at(200);
	assert_totals(1, 2, 30, 20);
	assert_totals(SCRIPT_LEAF, 1, 0, 0);
	assert_totals(SCRIPT_SPAN, 1, 30, 30);
	assert_int_equal(row_at(profile->tables.counters, 0)->tally.calls, 7);
}

static void a_chained_call_ends_with_its_caller(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 200);
	ENTER(10, 1, 100, .flags = ENTER_CHAINED);
	RETURN(50, 0, 200);
	look_at(100);
	assert_totals(0, 1, 50, 10);
	assert_totals(1, 1, 40, 40);
}

static void no_duration_spans_lost_events_or_removed_probes(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 300);
	EVENT(LOST, 10);
	RETURN(20, 0, 300);
	ENTER(30, 1, 300);
	ENTER(40, 2, 200);
	ENTER(50, 3, 100);
	EVENT(FORGET, 55, .thread = NO_THREAD, .region = 2);
	RETURN(60, 3, 100);
	ENTER(70, 3, 50);
	RETURN(80, 3, 50);
	RETURN(90, 1, 300);
	look_at(100);
	assert_totals(0, 1, 0, 0);
	assert_totals(1, 1, 60, 40);
	assert_int_equal(row(2)->tally.unmeasured, 1);
}

static void a_jump_into_a_parked_stack_unwinds_it(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 9000);
	ENTER(10, 1, 7000);
	EVENT(SWITCH, 20, .value = 6900, .frame = 50000);
	ENTER(30, 2, 49000);
	EVENT(SWITCH, 40, .value = 48900, .frame = 8000);
	RETURN(50, 0, 9000);
	EVENT(THREAD_END, 60);
	look_at(100);
	assert_totals(0, 1, 50, 20);
	assert_int_equal(row(1)->tally.unwound, 1);
	assert_int_equal(row(2)->tally.open, 1);
}

static void a_span_outlives_the_call_it_began_in(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 100);
	EVENT(SPAN_BEGIN, 10, .region = SCRIPT_SPAN);
	RETURN(20, 0, 100);
	ENTER(30, 1, 100);
	RETURN(50, 1, 100);
	ENTER(60, 2, 100);
	EVENT(SPAN_END, 70, .region = SCRIPT_SPAN);
	RETURN(90, 2, 100);
	look_at(100);
	assert_totals(SCRIPT_SPAN, 1, 60, 30);
	assert_int_equal(row(SCRIPT_SPAN)->tally.max_ns, 60);
	assert_totals(0, 1, 20, 10);
	assert_totals(2, 1, 30, 30);
	assert_int_equal(row(2)->tally.max_ns, 30);
}

static void crossed_and_unmatched_ends_leave_later_spans_right(void **state G_GNUC_UNUSED)
{
	EVENT(SPAN_END, 0, .region = SCRIPT_SPAN);
	EVENT(SPAN_BEGIN, 10, .region = SCRIPT_SPAN);
	EVENT(SPAN_BEGIN, 20, .region = SCRIPT_OTHER_SPAN);
	EVENT(SPAN_END, 30, .region = SCRIPT_SPAN);
	EVENT(SPAN_END, 40, .region = SCRIPT_OTHER_SPAN);
	EVENT(SPAN_BEGIN, 50, .region = SCRIPT_SPAN);
	EVENT(SPAN_END, 57, .region = SCRIPT_SPAN);
	look_at(100);
	assert_totals(SCRIPT_SPAN, 2, 27, 17);
	assert_int_equal(row(SCRIPT_SPAN)->tally.unmatched, 1);
	assert_int_equal(row(SCRIPT_OTHER_SPAN)->tally.crossed, 1);
	assert_int_equal(row(SCRIPT_OTHER_SPAN)->tally.unmatched, 1);
}

static void keyed_spans_pair_across_threads_in_either_order(void **state G_GNUC_UNUSED)
{
	KEYED(SPAN_BEGIN, 10, 1, 0);
	KEYED(SPAN_BEGIN, 20, 2, 0);
	KEYED(SPAN_END, 50, 1, 1);
	KEYED(SPAN_END, 55, 2, 2);
	KEYED(SPAN_END, 70, 3, 1);
	KEYED(SPAN_BEGIN, 65, 3, 0);
	KEYED(SPAN_END, 80, 4, 1);
	look_at(100);
	assert_totals(SCRIPT_SPAN, 3, 80, 80);
	assert_int_equal(row(SCRIPT_SPAN)->tally.unmatched, 1);
	assert_int_equal(profile->threads->len, 1);
}

static void counters_values_and_their_spread(void **state G_GNUC_UNUSED)
{
	EVENT(COUNTER, 1, .region = SCRIPT_COUNTER, .value = 30);
	EVENT(COUNTER, 2, .region = SCRIPT_COUNTER, .value = 10, .thread = 1);
	EVENT(COUNT, 3, .region = SCRIPT_LEAF);
	for (uint32_t i = 0; i < 6; i++)
		EVENT(VALUE, 4, .region = SCRIPT_VALUE, .value = INT64_MIN + 2 * (i % 2),
		      .thread = i % 3);
	look_at(10);
	const struct row *counter = row_at(profile->tables.counters, 0);
	const struct moments *values = row_at(profile->tables.values, 0)->tally.values;

	assert_int_equal(counter->tally.calls, 40);
	assert_true(counter->thread_spread.max == 30 && counter->thread_spread.mean == 20);
	assert_true(values->sum == (__int128)INT64_MIN * 6 + 6 && values->min == INT64_MIN);
	assert_float_equal(moments_stddev(values), 1, 1e-6);
	assert_true(row(SCRIPT_LEAF)->counted_only && !row(SCRIPT_LEAF)->tally.unmeasured);
}

static void blocked_time_does_not_head_the_ranking(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 100);
	EVENT(CPU, 10, .flags = CPU_BLOCKED);
	EVENT(CPU, 900, .flags = CPU_RUNNABLE);
	EVENT(CPU, 905, .flags = CPU_RUNNING);
	RETURN(910, 0, 100);
	ENTER(910, 1, 100);
	EVENT(CPU, 990, .flags = CPU_BLOCKED, .value = 70, .frame = 9);
	look_at(1000);
	assert_int_equal(times_cpu(row(0)->tally.inclusive), 15);
	assert_int_equal(row(0)->tally.inclusive.runnable_ns, 5);
	assert_int_equal(row(1)->tally.inclusive.blocked_ns, 10);
	assert_int_equal(row(1)->tally.inclusive.user_ns, 70);
	assert_int_equal(row(1)->tally.inclusive.system_ns, 9);
	assert_ptr_equal(row(1), row_at(profile->tables.regions, 0));

	builder_sink(builder)->progress(
		builder_sink(builder),
		&(struct progress){ .time_ns = 1000, .cpu_time_ended = true });
	g_autoptr(Profile) partial = builder_snapshot(builder);

	assert_false(partial->run.cpu_time);
	assert_int_equal(row_at(partial->tables.regions, 0)->region_id, 0);
}

static void a_goroutine_has_the_state_of_the_thread_that_runs_it(void **state G_GNUC_UNUSED)
{
	EVENT(STACK, 0, .value = 7);
	ENTER(0, 0, 100);
	EVENT(STACK, 10, .value = 7, .thread = 1);
	EVENT(CPU, 20, .flags = CPU_RUNNABLE);
	EVENT(CPU, 50, .flags = CPU_BLOCKED, .thread = 1);
	look_at(100);
	assert_int_equal(times_cpu(row(0)->tally.inclusive), 50);
	assert_int_equal(row(0)->tally.inclusive.blocked_ns, 50);
}

static void the_deviation_of_long_calls_does_not_overflow(void **state G_GNUC_UNUSED)
{
	const uint64_t day = 86400 * NS_PER_S;

	ENTER(0, 0, 100);
	RETURN(day, 0, 100);
	ENTER(day, 0, 100);
	RETURN(2 * day + 6, 0, 100);
	look_at(3 * day);
	assert_int_equal(tally_stddev(&row(0)->tally), 3);
}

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

static void ended_threads_fold_without_losing_calls(void **state G_GNUC_UNUSED)
{
	const uint32_t count = 3 * MAX_ENDED_THREADS;

	for (uint32_t i = 0; i < count; i++) {
		builder_sink(builder)->thread(
			builder_sink(builder), 5,
			&(struct thread_info){ 7 + i % 2, 1000 + i, "t", "p" });
		ENTER(10 * i, 0, 100, .thread = 5);
		EVENT(THREAD_END, 10 * i + 3, .thread = 5);
	}
	look_at(10 * count);
	assert_totals(0, count, 3 * count, 3 * count);
	assert_int_equal(profile->threads->len, MAX_ENDED_THREADS + 2);
	assert_int_equal(profile->processes->len, 2);
	assert_int_equal(profile->limits, LIMIT_THREADS);
}

static void abandoned_stacks_are_dropped_and_marked(void **state G_GNUC_UNUSED)
{
	for (uint64_t i = 1; i <= MAX_IDLE_STACKS + 11; i++) {
		EVENT(STACK, i, .value = i);
		ENTER(i, 0, 100);
	}
	look_at(NS_PER_S);
	assert_int_equal(row(0)->tally.unmeasured, 10);
	assert_int_equal(profile->limits, LIMIT_STACKS);
}

static void a_full_tree_still_adds_up(void **state G_GNUC_UNUSED)
{
	for (uint64_t i = 0; i < MAX_TREE_NODES + 100; i++)
		ENTER(i, 0, 100);
	look_at(NS_PER_S);
	assert_int_equal(profile->tree->len, MAX_TREE_NODES);
	assert_int_equal(g_array_index(profile->tree, struct node, 0).inclusive_ns, NS_PER_S);
	assert_int_equal(profile->limits, LIMIT_TREE);
}

static void a_reset_splits_time_and_keeps_durations_whole(void **state G_GNUC_UNUSED)
{
	ENTER(0, 0, 200);
	ENTER(10, 1, 100);
	RETURN(20, 1, 100);
	look_at(50);
	assert_totals(0, 1, 50, 40);
	builder_reset(builder);
	RETURN(80, 0, 200);
	look_at(100);
	assert_totals(0, 0, 30, 30);
	assert_int_equal(row(0)->tally.max_ns, 80);
	assert_int_equal(profile->tables.regions->len, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(mutual_recursion_counts_each_region_once, start,
						stop),
		cmocka_unit_test_setup_teardown(
			a_call_at_the_same_frame_is_a_tail_call_only_if_it_can_be, start, stop),
		cmocka_unit_test_setup_teardown(
			a_counted_call_is_not_a_child_of_one_that_ended_unseen, start, stop),
		cmocka_unit_test_setup_teardown(
			a_blind_call_is_a_parent_only_once_it_is_seen_to_end, start, stop),
		cmocka_unit_test_setup_teardown(nothing_is_within_a_call_that_may_have_ended, start,
						stop),
		cmocka_unit_test_setup_teardown(a_chained_call_ends_with_its_caller, start, stop),
		cmocka_unit_test_setup_teardown(no_duration_spans_lost_events_or_removed_probes,
						start, stop),
		cmocka_unit_test_setup_teardown(a_jump_into_a_parked_stack_unwinds_it, start, stop),
		cmocka_unit_test_setup_teardown(a_span_outlives_the_call_it_began_in, start, stop),
		cmocka_unit_test_setup_teardown(crossed_and_unmatched_ends_leave_later_spans_right,
						start, stop),
		cmocka_unit_test_setup_teardown(keyed_spans_pair_across_threads_in_either_order,
						start, stop),
		cmocka_unit_test_setup_teardown(counters_values_and_their_spread, start, stop),
		cmocka_unit_test_setup_teardown(blocked_time_does_not_head_the_ranking, start,
						stop),
		cmocka_unit_test_setup_teardown(
			a_goroutine_has_the_state_of_the_thread_that_runs_it, start, stop),
		cmocka_unit_test_setup_teardown(the_deviation_of_long_calls_does_not_overflow,
						start, stop),
		cmocka_unit_test_setup_teardown(sampled_regions_are_estimated_from_net_time, start,
						stop),
		cmocka_unit_test_setup_teardown(
			a_region_seen_under_a_sampled_sibling_is_subtracted_once, start, stop),
		cmocka_unit_test_setup_teardown(
			an_exact_child_of_a_sampled_region_is_subtracted_once, start, stop),
		cmocka_unit_test_setup_teardown(ended_threads_fold_without_losing_calls, start,
						stop),
		cmocka_unit_test_setup_teardown(abandoned_stacks_are_dropped_and_marked, start,
						stop),
		cmocka_unit_test_setup_teardown(a_full_tree_still_adds_up, start, stop),
		cmocka_unit_test_setup_teardown(a_reset_splits_time_and_keeps_durations_whole,
						start, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
