/* The library's parts that need no privileges, through the public header alone. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <spent/spent.h>
#include <string.h>
#include <unistd.h>

#define REGIONS 5
#define DEEPEST 12

static void expect_error(struct spent_error **error, enum spent_error_code code, const char *text)
{
	assert_non_null(*error);
	assert_int_equal((*error)->code, code);
	assert_non_null(strstr((*error)->message, text));
	g_clear_pointer(error, spent_error_free);
}

static void regions_differ_by_name_file_and_line(void **state)
{
	struct spent_table *table = spent_table_create();

	(void)state;
	for (int round = 0; round < 2; round++) {
		assert_int_equal(spent_table_region(table, "a", "x.c", 1), 0);
		assert_int_equal(spent_table_region(table, "a", "x.c", 2), 1);
		assert_int_equal(spent_table_region(table, "a", NULL, 1), 2);
		assert_int_equal(spent_table_region(table, "b", "x.c", 1), 3);
	}
	assert_string_equal(spent_table_name(table, 3), "b");
	assert_null(spent_table_name(table, 4));
	assert_int_equal(spent_table_thread(table), gettid());
	spent_table_free(table);
}

static void a_wrong_stop_changes_nothing(void **state)
{
	struct spent_table *table = spent_table_create();
	uint32_t outer = spent_table_region(table, "outer", NULL, 0);
	uint32_t inner = spent_table_region(table, "inner", NULL, 0);
	struct spent_error *error = NULL;

	(void)state;
	assert_false(spent_table_stop(table, outer, 5, &error));
	expect_error(&error, SPENT_ERROR_USAGE, "no region is running");
	assert_false(spent_table_start(table, 7, 5, &error));
	expect_error(&error, SPENT_ERROR_USAGE, "no region 7");
	assert_true(spent_table_start(table, outer, 10, NULL));
	assert_true(spent_table_start(table, inner, 20, NULL));
	assert_false(spent_table_stop(table, outer, 999, &error));
	expect_error(&error, SPENT_ERROR_USAGE, "innermost running region is 'inner'");
	assert_false(spent_table_stop_named(table, "outer", 999, NULL));
	assert_true(spent_table_stop_named(table, "inner", 50, NULL));
	assert_true(spent_table_stop(table, outer, 110, NULL));
	assert_int_equal(spent_table_inclusive(table, outer), 100);
	assert_int_equal(spent_table_exclusive(table, outer), 70);
	assert_int_equal(spent_table_last(table, inner), 30);
	spent_table_free(table);
}

/* The oracle charges each tick to the regions that are running, with no subtraction. */
struct ticks {
	uint32_t running[DEEPEST], depth;
	uint64_t inclusive[REGIONS], exclusive[REGIONS];
};

static void charge(struct ticks *ticks, uint64_t ns)
{
	bool seen[REGIONS] = { 0 };

	for (uint32_t i = 0; i < ticks->depth; i++)
		seen[ticks->running[i]] = true;
	for (uint32_t id = 0; id < REGIONS; id++)
		ticks->inclusive[id] += seen[id] * ns;
	if (ticks->depth)
		ticks->exclusive[ticks->running[ticks->depth - 1]] += ns;
}

static void times_equal_a_count_of_ticks(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct spent_table *table = spent_table_create();
	struct ticks ticks = { 0 };
	uint64_t now = 1000;

	(void)state;
	for (uint32_t id = 0; id < REGIONS; id++)
		spent_table_region(table, "region", NULL, id);
	for (int step = 0; step < 20000; step++) {
		uint64_t ns = g_rand_int_range(random, 0, 100);
		uint32_t next = g_rand_int_range(random, 0, REGIONS);

		charge(&ticks, ns);
		now += ns;
		for (uint32_t id = 0; id < REGIONS; id++) {
			assert_int_equal(spent_table_elapsed(table, id, now), ticks.inclusive[id]);
			if (!ticks.depth)
				assert_int_equal(spent_table_exclusive(table, id),
						 ticks.exclusive[id]);
		}
		if (step % 1009 == 0) {
			spent_table_reset(table, now);
			memset(ticks.inclusive, 0, sizeof(ticks.inclusive));
			memset(ticks.exclusive, 0, sizeof(ticks.exclusive));
		} else if (!ticks.depth || (ticks.depth < DEEPEST && g_rand_boolean(random))) {
			ticks.running[ticks.depth++] = next;
			assert_true(spent_table_start(table, next, now, NULL));
		} else {
			assert_true(
				spent_table_stop(table, ticks.running[--ticks.depth], now, NULL));
		}
	}
	spent_table_free(table);
}

/* A call of 300 ns inside one that is open after 1000. */
static struct spent_profile *small_profile(void)
{
	struct spent_table *table = spent_table_create();

	spent_table_start(table, spent_table_region(table, "outer", "x.c", 3), 5000, NULL);
	spent_table_start(table, spent_table_region(table, "inner", NULL, 0), 5100, NULL);
	spent_table_stop_named(table, "inner", 5400, NULL);
	struct spent_profile *profile = spent_table_profile(table, 6000);

	spent_table_free(table);
	return profile;
}

static void a_profile_survives_its_json(void **state)
{
	struct spent_profile *written = small_profile();
	g_autofree char *path = NULL;
	FILE *file = fdopen(g_file_open_tmp(NULL, &path, NULL), "w");
	struct spent_read_options window = { .size = sizeof(window), .to_ns = 10 };
	struct spent_error *error = NULL;

	(void)state;
	assert_true(spent_profile_write_json(written, file, NULL));
	fclose(file);
	struct spent_profile *read = spent_read(path, NULL, NULL);

	assert_null(spent_read(path, &window, &error));
	expect_error(&error, SPENT_ERROR_USAGE, "needs a recording");
	unlink(path);
	assert_null(spent_read(path, NULL, &error));
	expect_error(&error, SPENT_ERROR_SYSTEM, "No such file");
	assert_non_null(read);
	const struct spent_row *outer = spent_profile_row(read, spent_profile_thread(read, 0), 0);

	assert_string_equal(outer->region->file, "x.c");
	assert_int_equal(outer->open, 1);
	assert_int_equal(outer->inclusive_ns, 1000);
	assert_int_equal(outer->exclusive_ns, 700);
	assert_int_equal(spent_profile_row(read, NULL, 1)->max_ns, 300);
	assert_null(spent_profile_row(read, NULL, 2));
	assert_null(spent_profile_thread(read, 1));
	spent_profile_free(read);
	spent_profile_free(written);
}

static bool take_three_rows(void *data, const struct spent_thread *thread,
			    const struct spent_row *row)
{
	g_string_append_printf(data, "%s%s ", thread ? "+" : "", row->region->name);
	return !thread;
}

static void writing_stops_at_a_failure(void **state)
{
	struct spent_profile *profile = small_profile();
	g_autoptr(GString) text = g_string_new(NULL);
	struct spent_writer writer = { .size = sizeof(writer),
				       .data = text,
				       .row = take_three_rows };
	struct spent_error *error = NULL;
	FILE *full = fopen("/dev/full", "w");

	(void)state;
	assert_false(spent_profile_write(profile, &writer, NULL));
	assert_string_equal(text->str, "outer inner +outer ");
	assert_false(spent_profile_print(profile, full, &error));
	expect_error(&error, SPENT_ERROR_SYSTEM, "No space");
	fclose(full);
	spent_profile_free(profile);
}

static void options_of_other_versions(void **state)
{
	struct spent_profile *profile = small_profile();
	struct {
		struct spent_writer writer;
		size_t later;
	} newer = { .writer.size = sizeof(newer) };
	struct spent_writer older = { .size = offsetof(struct spent_writer, row),
				      .row = take_three_rows };
	struct spent_error *error = NULL;

	(void)state;
	assert_true(spent_profile_write(profile, &older, NULL));
	assert_true(spent_profile_write(profile, &newer.writer, NULL));
	newer.later = 1;
	assert_false(spent_profile_write(profile, &newer.writer, &error));
	expect_error(&error, SPENT_ERROR_UNSUPPORTED, "lacks");
	assert_null(spent_attach(&(struct spent_trace_options){ 0 }, &error));
	expect_error(&error, SPENT_ERROR_USAGE, "`size` is 0");
	assert_null(spent_attach(NULL, &error));
	expect_error(&error, SPENT_ERROR_USAGE, "either `pids`");
	spent_profile_free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(regions_differ_by_name_file_and_line),
		cmocka_unit_test(a_wrong_stop_changes_nothing),
		cmocka_unit_test(times_equal_a_count_of_ticks),
		cmocka_unit_test(a_profile_survives_its_json),
		cmocka_unit_test(writing_stops_at_a_failure),
		cmocka_unit_test(options_of_other_versions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
