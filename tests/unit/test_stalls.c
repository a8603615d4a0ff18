/* The sink that keeps only slow calls: what it passes on must pair into the same slow calls. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/stalls.h"
#include "script.h"

#define THRESHOLD_NS (20 * 1000 * 1000)

struct slow_call {
	uint64_t begin_ns, end_ns, exclusive_ns, region, depth, ending;
};

struct outcome {
	GArray *calls;
	size_t all, reported;
	uint64_t table_calls;
};

static uint64_t threshold(void *data G_GNUC_UNUSED, const struct region *region)
{
	return g_str_equal(region->name, "r1") ? THRESHOLD_NS : UINT64_MAX;
}

static void observe(void *data, const struct call *call)
{
	struct outcome *outcome = data;
	struct slow_call slow = { call->begin_ns,  call->end_ns, call->exclusive_ns,
				  call->region_id, call->depth,	 call->ending };

	outcome->all++;
	if (call->ending <= ENDED_UNWOUND &&
	    call->end_ns - call->begin_ns > threshold(NULL, call->region))
		g_array_append_val(outcome->calls, slow);
}

static void on_stall(void *data, const struct call *call, const GArray *anchors G_GNUC_UNUSED,
		     bool again G_GNUC_UNUSED)
{
	((struct outcome *)data)->reported += call->ending <= ENDED_UNWOUND;
}

static void on_tables(void *data, const struct profile *profile)
{
	((struct outcome *)data)->table_calls = 0;
	for (size_t i = 0; i < profile->tables.regions->len; i++)
		((struct outcome *)data)->table_calls +=
			row_at(profile->tables.regions, i)->tally.calls;
}

static struct builder *observing(struct outcome *outcome)
{
	*outcome = (struct outcome){ .calls = g_array_new(FALSE, FALSE, sizeof(struct slow_call)) };
	return builder_create(
		&(struct builder_options){ .observe = observe, .observer_data = outcome });
}

static size_t check(const struct random_run *run)
{
	struct outcome whole_run, kept;
	g_autoptr(Builder) direct = observing(&whole_run), filtered = observing(&kept);
	struct stalls *stalls = stalls_create(&(struct stall_options){
		builder_sink(filtered), threshold, on_stall, on_tables, &kept });

	script_play(builder_sink(direct), run->events, 64);
	script_play(stalls_sink(stalls), run->events, 64);
	assert_int_equal(kept.table_calls, run->calls->len);
	assert_int_equal(kept.reported, whole_run.calls->len);
	assert_int_equal(kept.calls->len, whole_run.calls->len);
	assert_true(kept.all < whole_run.all);
	for (size_t i = 0; i < kept.calls->len; i++) {
		struct slow_call *got = &g_array_index(kept.calls, struct slow_call, i);
		struct slow_call *expected = &g_array_index(whole_run.calls, struct slow_call, i);

		/* A call that began a second before a stall inside it may lack some children. */
		if (expected->end_ns - expected->begin_ns > 1000 * 1000 * 1000)
			got->exclusive_ns = expected->exclusive_ns;
		assert_memory_equal(got, expected, sizeof(*got));
	}
	stalls_destroy(stalls);
	g_array_unref(whole_run.calls);
	g_array_unref(kept.calls);
	return kept.reported;
}

static void slow_calls_keep_their_times_and_children(void **state G_GNUC_UNUSED)
{
	size_t slow = 0;

	for (uint32_t seed = 0; seed < 30; seed++) {
		struct random_run run = random_run_create(seed, 3000, seed % RANDOM_STYLES);

		slow += check(&run);
		random_run_deinit(&run);
	}
	assert_true(slow > 500);
}

static void a_stall_is_not_kept_under_a_call_that_had_ended(void **state G_GNUC_UNUSED)
{
	const struct event events[] = {
		{ .kind = EVENT_ENTER, .time_ns = 1, .frame = 200, .flags = ENTER_BLIND },
		{ .kind = EVENT_ENTER, .time_ns = 2, .frame = 100, .region = 1 },
		{ .kind = EVENT_RETURN, .time_ns = 2 * THRESHOLD_NS, .frame = 100, .region = 1 },
	};
	g_autoptr(Builder) kept = builder_create(NULL);
	struct stalls *stalls = stalls_create(&(struct stall_options){
		builder_sink(kept), threshold, on_stall, on_tables, &(struct outcome){ 0 } });
	struct sink *sink = stalls_sink(stalls);

	script_begin(sink);
	sink->events(sink, events, G_N_ELEMENTS(events));
	script_end(sink, 3 * THRESHOLD_NS);
	g_autoptr(Profile) profile = builder_snapshot(kept);

	assert_int_equal(profile->tree->len, 2);
	assert_int_equal(g_array_index(profile->tree, struct node, 1).parent, NO_NODE);
	stalls_destroy(stalls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slow_calls_keep_their_times_and_children),
		cmocka_unit_test(a_stall_is_not_kept_under_a_call_that_had_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
