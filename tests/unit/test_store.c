/* Recordings: what goes in comes out, windows may skip, and harm to a file is noticed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "model/units.h"
#include "script.h"
#include "store/reader.h"
#include "store/writer.h"

static char *directory, *path;

static int start(void **state G_GNUC_UNUSED)
{
	directory = g_dir_make_tmp("spent-XXXXXX", NULL);
	path = g_build_filename(directory, "run.rec", NULL);
	return 0;
}

/* Fails if a test left any other file behind. */
static int stop(void **state G_GNUC_UNUSED)
{
	g_unlink(path);
	int status = g_rmdir(directory);

	g_free(directory);
	g_free(path);
	return status;
}

static void record(const GArray *events, size_t batch)
{
	g_autoptr(Writer) writer = writer_create(path, NULL);

	script_play(writer_sink(writer), events, batch);
	assert_true(writer_finish(writer, NULL));
}

static bool replay(struct sink *sink, const struct replay_options *options, GError **error)
{
	g_autoptr(Reader) reader = reader_open(open(path, O_RDONLY), "run.rec", error);

	return reader && reader_replay(reader, options, sink, error);
}

static struct profile *report(GError **error)
{
	g_autoptr(Builder) builder = builder_create(NULL);

	return replay(builder_sink(builder), NULL, error) ? builder_snapshot(builder) : NULL;
}

/* A builder's sink, which also keeps the events. */
static GArray *seen;
static void (*build)(struct sink *sink, const struct event *events, size_t count);

static void keep_events(struct sink *sink, const struct event *events, size_t count)
{
	g_array_append_vals(seen, events, count);
	build(sink, events, count);
}

static struct sink *watch(struct builder *builder)
{
	build = builder_sink(builder)->events;
	builder_sink(builder)->events = keep_events;
	return builder_sink(builder);
}

static uint64_t any_number(GRand *random)
{
	uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);

	return g_rand_boolean(random) ? bits >> g_rand_int_range(random, 0, 64) : bits % 3;
}

static void any_events_come_back_unchanged(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
	g_autoptr(GArray) got = seen = g_array_new(FALSE, FALSE, sizeof(struct event));
	g_autoptr(Builder) builder = builder_create(NULL);

	for (int i = 0; i < 150000; i++) {
		struct event event = { any_number(random),
				       any_number(random),
				       any_number(random),
				       g_rand_int_range(random, -1, 4),
				       any_number(random),
				       any_number(random),
				       g_rand_int(random) % EVENT_KINDS,
				       any_number(random) };

		g_array_append_val(events, event);
	}
	record(events, events->len);
	assert_true(replay(watch(builder), NULL, NULL));
	assert_int_equal(got->len, events->len);
	for (size_t i = 0; i < events->len; i++)
		assert_memory_equal(&g_array_index(got, struct event, i),
				    &g_array_index(events, struct event, i),
				    offsetof(struct event, flags) + 1);
}

/* The order of paths in the tree depends on which calls outside the window were seen. */
static char *tables_of(struct builder *builder)
{
	g_autoptr(Profile) profile = builder_snapshot(builder);

	g_array_set_size(profile->tree, 0);
	return summary_of(profile);
}

/* Checks that the tables of 500 events from `first` are the same live and from a recording. */
static size_t events_read_for_window(const GArray *all, size_t batch, size_t first)
{
	const struct event *events = (const struct event *)all->data;
	struct builder_options window = { .from_ns = events[first].time_ns,
					  .to_ns = events[first + 500].time_ns };
	struct replay_options options = { .from_ns = window.from_ns, .to_ns = window.to_ns };
	g_autoptr(Builder) live = builder_create(&window), later = builder_create(&window);
	g_autoptr(GArray) got = seen = g_array_new(FALSE, FALSE, sizeof(struct event));

	record(all, batch);
	script_play(builder_sink(live), all, batch);
	assert_true(replay(watch(later), &options, NULL));
	g_autofree char *expected = tables_of(live), *actual = tables_of(later);

	assert_string_equal(actual, expected);
	return got->len;
}

static void a_window_reads_little_and_equals_the_live_tables(void **state G_GNUC_UNUSED)
{
	for (uint32_t seed = 0; seed < 24; seed++) {
		struct random_run run = random_run_create(seed, 40000, seed % RANDOM_STYLES);

		assert_in_range(events_read_for_window(run.events, 2000, 9000 + 999 * seed), 500,
				run.events->len / 4);
		random_run_deinit(&run);
	}
}

enum {
	TURNS = 60000,
	TURN_NS = 10000,
	FIBERS = 300
};

/* In each turn a thread resumes a stack, whose call ends, and leaves it inside a new one. */
static GArray *take_turns(enum random_style style, uint32_t seed)
{
	GArray *events = g_array_new(FALSE, FALSE, sizeof(struct event));
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	for (uint64_t turn = 0; turn < TURNS; turn++) {
		uint64_t fiber = g_rand_int_range(random, 1, FIBERS), top = fiber << 20;
		uint32_t thread = g_rand_int_range(random, 0, SCRIPT_THREADS);
		uint64_t home = (uint64_t)(FIBERS + thread) << 20, depth = 512 * (1 + fiber % 3);
		bool named = style == RANDOM_GOROUTINES, fresh = !g_rand_int_range(random, 0, 50);
		struct event steps[] = {
			named ? (struct event){ .kind = EVENT_STACK, .value = fiber }
			      : (struct event){ .kind = EVENT_SWITCH,
						.value = home,
						.frame = fresh ? top : top - depth - 8 },
			{ .kind = EVENT_RETURN, .frame = top - 256 },
			{ .kind = EVENT_ENTER, .region = turn % 5, .frame = top - 256 },
			{ .kind = turn == 9000 * (1 + seed) ? EVENT_LOST : EVENT_CPU,
			  .flags = turn % 3 },
			named ? (struct event){ .kind = EVENT_CPU, .flags = turn % 2 }
			      : (struct event){ .kind = EVENT_SWITCH,
						.value = top - depth,
						.frame = home + 8 },
		};

		for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
			steps[i].time_ns = (turn * G_N_ELEMENTS(steps) + i) * TURN_NS;
			steps[i].thread = thread;
		}
		g_array_append_vals(events, steps, G_N_ELEMENTS(steps));
	}
	return events;
}

static void a_window_reads_little_of_many_goroutines_or_fibers(void **state G_GNUC_UNUSED)
{
	for (uint32_t seed = 0; seed < 6; seed++) {
		g_autoptr(GArray) events = take_turns(RANDOM_FIBERS + seed % 2, seed);

		assert_in_range(events_read_for_window(events, 1000, 149000 + 333 * seed), 500,
				events->len / 2);
	}
}

/* Few frames, stacks and keys, so that the events meet in every way. */
static struct event wild_event(GRand *random, bool switches)
{
	static const uint8_t kinds[] = { EVENT_ENTER,	 EVENT_ENTER,  EVENT_ENTER,
					 EVENT_RETURN,	 EVENT_RESUME, EVENT_COUNT,
					 EVENT_UNWIND,	 EVENT_STACK,  EVENT_SPAN_BEGIN,
					 EVENT_SPAN_END, EVENT_SWITCH };
	struct event event = {
		.kind = kinds[g_rand_int_range(random, 0, G_N_ELEMENTS(kinds) - !switches)],
		.region = g_rand_int_range(random, 0, 3),
		.frame = 400 * g_rand_int_range(random, 1, 12),
		.value = g_rand_int_range(random, 0, 3),
	};

	if (event.kind == EVENT_SWITCH)
		event.value = 400 * g_rand_int_range(random, 1, 12);
	if (event.kind == EVENT_ENTER)
		event.flags = g_rand_int_range(random, 0, 64) & ~(SPAN_KEYED | ENTER_ALREADY);
	if (event.kind == EVENT_SPAN_BEGIN || event.kind == EVENT_SPAN_END) {
		event.region = SCRIPT_SPAN + event.region % 2;
		event.flags = g_rand_boolean(random) ? SPAN_KEYED : 0;
	}
	if (!g_rand_int_range(random, 0, 400))
		event.kind = g_rand_int_range(random, 0, 4) ? EVENT_LOST : EVENT_THREAD_END;
	return event;
}

static void a_window_equals_the_live_tables_whatever_the_events(void **state G_GNUC_UNUSED)
{
	for (uint32_t seed = 0; seed < 200; seed++) {
		g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct event));
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);

		/* Counters, which no outline has, make the outlines worth keeping. */
		for (uint64_t i = 0; i < 4000; i++) {
			struct event event = i % 16 ? (struct event){ .kind = EVENT_COUNTER,
								      .region = SCRIPT_COUNTER }
						    : wild_event(random, seed % 4);

			event.time_ns = i * NS_PER_MS;
			event.thread = g_rand_int_range(random, 0, SCRIPT_THREADS);
			g_array_append_val(events, event);
		}
		events_read_for_window(events, 500, 500 * (1 + seed % 5) + 1);
	}
}

static GBytes *small_recording(void)
{
	struct random_run run = random_run_create(1, 6000, RANDOM_PLAIN);
	char *bytes;
	size_t size;

	record(run.events, 1000);
	random_run_deinit(&run);
	assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return g_bytes_new_take(bytes, size);
}

static void a_file_cut_anywhere_reports_what_it_holds(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) bytes = small_recording();
	uint64_t held = UINT64_MAX;
	int steps = 0;

	for (off_t size = (off_t)g_bytes_get_size(bytes) - 1; size > 400; size -= 97) {
		assert_int_equal(truncate(path, size), 0);
		g_autoptr(Profile) profile = report(NULL);

		assert_non_null(profile);
		assert_false(profile->progress.final);
		assert_true(profile->to_ns <= held);
		steps += profile->to_ns < held;
		held = profile->to_ns;
	}
	assert_true(steps > 2);
}

static void a_flipped_bit_is_an_error_or_changes_nothing(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) bytes = small_recording();
	g_autoptr(Profile) intact = report(NULL);
	g_autofree char *expected = summary_of(intact);
	const uint8_t *data = g_bytes_get_data(bytes, NULL);
	int fd = open(path, O_WRONLY), errors = 0;

	for (off_t at = 0; at < (off_t)g_bytes_get_size(bytes); at += at < 300 ? 1 : 101) {
		g_autoptr(GError) error = NULL;

		assert_int_equal(pwrite(fd, &(uint8_t){ data[at] ^ 1 << at % 8 }, 1, at), 1);
		g_autoptr(Profile) profile = report(&error);
		g_autofree char *actual = profile ? summary_of(profile) : NULL;

		assert_true(profile ? g_str_equal(actual, expected)
				    : g_str_has_prefix(error->message, "run.rec"));
		errors += !profile;
		assert_int_equal(pwrite(fd, data + at, 1, at), 1);
	}
	assert_true(errors > 400);
	close(fd);
}

static void a_run_that_fails_leaves_the_old_recording(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) old = small_recording();
	struct writer *writer = writer_create(path, NULL);
	g_autofree char *now = NULL;
	size_t size;

	script_begin(writer_sink(writer));
	writer_destroy(writer);

	writer = writer_create(path, NULL);
	g_autofree char *partial = g_strdup(writer_path(writer));

	script_begin(writer_sink(writer));
	writer_sink(writer)->events(writer_sink(writer), &(struct event){ .frame = 8 }, 1);
	writer_destroy(writer);
	assert_true(g_file_get_contents(path, &now, &size, NULL));
	assert_int_equal(size, g_bytes_get_size(old));
	assert_memory_equal(now, g_bytes_get_data(old, NULL), size);

	assert_int_equal(g_rename(partial, path), 0);
	g_autoptr(Profile) profile = report(NULL);

	assert_int_equal(find_row(profile->tables.regions, "r0")->tally.calls, 1);
}

static void default_names_never_collide(void **state G_GNUC_UNUSED)
{
	g_autofree char *old_directory = g_get_current_dir();

	assert_int_equal(g_chdir(directory), 0);
	struct writer *first = writer_create(NULL, NULL), *second = writer_create(NULL, NULL);

	assert_string_not_equal(writer_path(first), writer_path(second));
	writer_destroy(first);
	writer_destroy(second);
	assert_int_equal(g_chdir(old_directory), 0);
}

static void a_full_disk_is_an_error(void **state G_GNUC_UNUSED)
{
	g_autoptr(Writer) writer = writer_create("/dev/full", NULL);
	g_autoptr(GError) error = NULL;

	script_begin(writer_sink(writer));
	assert_false(writer_check(writer, NULL));
	assert_false(writer_finish(writer, &error));
	assert_string_equal(error->message, "cannot write /dev/full: No space left on device");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(any_events_come_back_unchanged, start, stop),
		cmocka_unit_test_setup_teardown(a_window_reads_little_and_equals_the_live_tables,
						start, stop),
		cmocka_unit_test_setup_teardown(a_window_reads_little_of_many_goroutines_or_fibers,
						start, stop),
		cmocka_unit_test_setup_teardown(a_window_equals_the_live_tables_whatever_the_events,
						start, stop),
		cmocka_unit_test_setup_teardown(a_file_cut_anywhere_reports_what_it_holds, start,
						stop),
		cmocka_unit_test_setup_teardown(a_flipped_bit_is_an_error_or_changes_nothing, start,
						stop),
		cmocka_unit_test_setup_teardown(a_run_that_fails_leaves_the_old_recording, start,
						stop),
		cmocka_unit_test_setup_teardown(default_names_never_collide, start, stop),
		cmocka_unit_test_setup_teardown(a_full_disk_is_an_error, start, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
