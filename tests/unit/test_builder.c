/* The stack builder on hand-made events: blind calls, spans, limits and resets. */
#include "fixture.h"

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
		BUILDER_TEST(mutual_recursion_counts_each_region_once),
		BUILDER_TEST(a_call_at_the_same_frame_is_a_tail_call_only_if_it_can_be),
		BUILDER_TEST(a_counted_call_is_not_a_child_of_one_that_ended_unseen),
		BUILDER_TEST(a_blind_call_is_a_parent_only_once_it_is_seen_to_end),
		BUILDER_TEST(nothing_is_within_a_call_that_may_have_ended),
		BUILDER_TEST(a_chained_call_ends_with_its_caller),
		BUILDER_TEST(no_duration_spans_lost_events_or_removed_probes),
		BUILDER_TEST(a_jump_into_a_parked_stack_unwinds_it),
		BUILDER_TEST(a_span_outlives_the_call_it_began_in),
		BUILDER_TEST(crossed_and_unmatched_ends_leave_later_spans_right),
		BUILDER_TEST(keyed_spans_pair_across_threads_in_either_order),
		BUILDER_TEST(counters_values_and_their_spread),
		BUILDER_TEST(blocked_time_does_not_head_the_ranking),
		BUILDER_TEST(a_goroutine_has_the_state_of_the_thread_that_runs_it),
		BUILDER_TEST(the_deviation_of_long_calls_does_not_overflow),
		BUILDER_TEST(ended_threads_fold_without_losing_calls),
		BUILDER_TEST(abandoned_stacks_are_dropped_and_marked),
		BUILDER_TEST(a_full_tree_still_adds_up),
		BUILDER_TEST(a_reset_splits_time_and_keeps_durations_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
