/* Lanes, the timeline's sketch, call paths and every format, on made-up runs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "export/prometheus.h"
#include "export/sketch.h"
#include "export/table.h"
#include "script.h"

static const struct export_run whole_run = { .to_ns = UINT64_MAX };

static struct profile *observe_run(uint32_t seed, void (*observe)(void *, const struct call *),
				   void *data)
{
	struct random_run run = random_run_create(seed, 2000, seed % RANDOM_STYLES);
	struct builder_options options = { .observe = observe, .observer_data = data };
	g_autoptr(Builder) builder = builder_create(&options);

	script_play(builder_sink(builder), run.events, 100);
	builder_finish(builder);
	random_run_deinit(&run);
	return builder_snapshot(builder);
}

struct placing {
	struct lanes lanes;
	GArray *calls;
};

static void place(void *data, const struct call *call)
{
	struct placing *placing = data;
	struct placed_call placed = lanes_place(&placing->lanes, call);

	for (size_t i = 0; i < placing->calls->len; i++) {
		struct placed_call earlier = g_array_index(placing->calls, struct placed_call, i);
		bool apart = earlier.end_ns <= placed.begin_ns || placed.begin_ns == placed.end_ns;
		bool inside =
			earlier.begin_ns >= placed.begin_ns && earlier.end_ns <= placed.end_ns;

		assert_true(earlier.lane != placed.lane || apart || inside);
	}
	g_array_append_val(placing->calls, placed);
}

static void calls_on_a_lane_nest(void **state)
{
	(void)state;
	for (uint32_t seed = 0; seed < 30; seed++) {
		struct placing placing = { .calls = g_array_new(FALSE, FALSE,
								sizeof(struct placed_call)) };

		lanes_init(&placing.lanes);
		lanes_begin_run(&placing.lanes, &whole_run);
		profile_destroy(observe_run(seed, place, &placing));
		assert_true(placing.calls->len > 100);
		if (seed % RANDOM_STYLES == RANDOM_PLAIN)
			assert_in_range(placing.lanes.all->len, 1, SCRIPT_THREADS);
		lanes_deinit(&placing.lanes);
		g_array_unref(placing.calls);
	}
}

static void a_sketch_stays_small_and_loses_no_call(void **state)
{
	struct sketch *sketch = sketch_create();
	struct thread_info thread = { 1, 1, "main", "program" };
	struct region region = { .name = (char[]){ "f" } };
	struct call call = { .thread = &thread, .region = &region };
	uint64_t calls = 0, busy_ns = 0, stalls = 0;

	(void)state;
	sketch_begin_run(sketch, &whole_run);
	/* Each on a stack of its own, as a server's goroutines are. */
	for (call.stack_id = 1; call.stack_id <= 1000000; call.stack_id++) {
		call.begin_ns = call.end_ns + 300;
		call.end_ns = call.begin_ns + (call.stack_id % 100000 ? 700 : 1000000);
		sketch_add(sketch, &call);
	}
	assert_int_equal(sketch->levels->len, 1);
	assert_int_equal(g_hash_table_size(sketch->lanes.by_stack), 1);
	const GArray *level = ((GPtrArray *)sketch->levels->pdata[0])->pdata[0];

	assert_in_range(level->len, MAX_STROKES / 4, MAX_STROKES);
	for (size_t i = 0; i < level->len; i++) {
		const struct stroke *stroke = &g_array_index(level, struct stroke, i);

		calls += stroke->calls;
		busy_ns += stroke->busy_ns;
		stalls += stroke->calls == 1 && stroke->longest_ns == 1000000;
	}
	assert_int_equal(calls, 1000000);
	assert_int_equal(busy_ns, 999990 * 700 + 10 * 1000000);
	assert_int_equal(stalls, 10);
	sketch_destroy(sketch);
}

static void paths_keep_each_regions_time_at_any_depth_limit(void **state)
{
	(void)state;
	for (uint32_t seed = 0; seed < 30; seed++) {
		g_autoptr(Profile) profile = observe_run(seed, NULL, NULL);
		uint32_t max_depth = 1 + seed / RANDOM_STYLES;
		g_autoptr(GArray) paths = call_paths(profile, max_depth);
		uint64_t times[SCRIPT_REGIONS + 1] = { 0 };

		for (size_t i = 0; i < paths->len; i++) {
			const struct call_path *path = call_path_at(paths, i);

			assert_in_range(path->depth, 0, i ? MIN(path[-1].depth, max_depth) + 1 : 0);
			times[path->region_id] += path->own[WEIGHT_RAW];
		}
		for (size_t i = 0; i < profile->tables.regions->len; i++) {
			const struct row *row = row_at(profile->tables.regions, i);

			assert_int_equal(times[row->region_id], row->tally.exclusive.wall_ns);
		}
	}
}

static void every_format_writes_any_run(void **state)
{
	static const char *const names[] = { "trace-event", "pprof", "callgrind", "folded",
					     "html",	    "csv",   "prometheus" };

	(void)state;
	for (uint32_t seed = 0; seed < G_N_ELEMENTS(names) * RANDOM_STYLES; seed++) {
		const struct exporter *exporter =
			exporter_find(names[seed / RANDOM_STYLES], NULL, NULL);
		g_autofree char *text = NULL;
		size_t size;
		struct export_job job = { .out = open_memstream(&text, &size), .buckets = 4 };

		if (exporter->start) {
			exporter->start(&job);
			exporter->begin_run(job.state, &whole_run);
		}
		g_autoptr(Profile) profile = observe_run(seed, exporter->call, job.state);

		exporter->write(&job, profile);
		fclose(job.out);
		assert_true(size > 100);
		assert_true(exporter->binary ||
			    (g_utf8_validate_len(text, size, NULL) && strstr(text, "r7")));
	}
}

static char *estimate_line(const struct profile *profile, GArray *peaks)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	prometheus_write(out, profile, 1, peaks);
	fclose(out);
	const char *line = strstr(text, "\nspent_estimated_calls_total") + 1;

	return g_strndup(line, strcspn(line, "\n"));
}

static void a_counter_holds_while_its_estimate_falls(void **state)
{
	g_autoptr(Profile) profile = observe_run(0, NULL, NULL);
	g_autoptr(GArray) peaks = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	static const struct {
		uint64_t estimate;
		const char *shown;
	} steps[] = { { 900, "} 900" }, { 700, "} 900" }, { 950, "} 950" } };

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
		row_at(profile->tables.regions, 0)->estimated_calls = steps[i].estimate;
		g_autofree char *line = estimate_line(profile, peaks);

		assert_true(g_str_has_suffix(line, steps[i].shown));
	}
}

static void a_tree_tells_namesakes_apart_also_without_utf8(void **state G_GNUC_UNUSED)
{
	g_autoptr(Builder) builder = builder_create(NULL);
	struct sink *sink = builder_sink(builder);
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	script_begin(sink);
	for (uint32_t id = 0; id < 3; id++) {
		sink->region(
			sink, id,
			&(struct region){ .name = (char *)"f", .file = (char *)"f.c", .line = id });
		sink->events(sink, &(struct event){ .time_ns = id, .frame = 9 - id, .region = id },
			     1);
	}
	script_end(sink, 10);
	g_autoptr(Profile) profile = builder_snapshot(builder);

	table_write_tree(out, profile, &(struct table_options){ 0 });
	fclose(out);
	assert_true(g_str_is_ascii(text));
	assert_true(g_str_has_suffix(text, " f (f.c:2)\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_tells_namesakes_apart_also_without_utf8),
		cmocka_unit_test(calls_on_a_lane_nest),
		cmocka_unit_test(a_sketch_stays_small_and_loses_no_call),
		cmocka_unit_test(paths_keep_each_regions_time_at_any_depth_limit),
		cmocka_unit_test(every_format_writes_any_run),
		cmocka_unit_test(a_counter_holds_while_its_estimate_falls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
