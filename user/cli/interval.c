#include "cli/interval.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/json.h"
#include "export/prometheus.h"
#include "model/error.h"
#include "model/units.h"

#define DEFAULT_PERIOD_NS (10 * NS_PER_S)

struct interval_state {
	struct slicer slicer;
	struct live *live;
	GThreadPool *writer;
	atomic_int unwritten;
	atomic_bool failed;

	/* The writer's, until it has failed or ended. */
	struct outfile lines;
	unsigned buckets;
	GArray *peaks;
	GError *error;
};

struct results {
	struct profile *slice, *total; /* `total` only for Prometheus */
};

void interval_add_options(struct interval *interval, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "interval", 'I', 0, G_OPTION_ARG_FILENAME, &interval->period,
		  "Write a line of JSON this often, to --json or standard output", "TIME" },
		{ "prometheus", 0, 0, G_OPTION_ARG_FILENAME, &interval->prometheus,
		  "Keep this text file up to date, each --interval (default: 10s)", "FILE" },
		{ "buckets", 0, 0, G_OPTION_ARG_FILENAME, &interval->buckets,
		  "Its buckets to each doubling (default: " G_STRINGIFY(DEFAULT_BUCKETS) ")", "N" },
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

/* The file is replaced by renaming, which would also replace a device or a link. */
static bool check_replaceable(const char *path, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct stat status;

	if (g_str_equal(path, "-") || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
		return fail(error, ERROR_USAGE,
			    "--prometheus takes a regular file, which %s is not", path);
	return faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) == 0 ||
	       fail(error, ERROR_SYSTEM, "cannot write %s: %s", path, g_strerror(errno));
}

static bool choose_lines(struct interval *interval, const struct target *target,
			 struct output *output, GError **error)
{
	if (!interval->period || (interval->prometheus && !output->json))
		return true;
	if (!output->json && target->command)
		return fail(error, ERROR_USAGE,
			    "--interval needs --json FILE or --prometheus FILE here, since the "
			    "command keeps standard output");
	interval->takes_stdout = !output->json || output_takes_stdout(output);
	interval->json = g_steal_pointer(&output->json) ?: g_strdup("-");
	return outfile_open_growing(&interval->state->lines, interval->json, error);
}

bool interval_prepare(struct interval *interval, const struct target *target, struct output *output,
		      GError **error)
{
	uint64_t period_ns = DEFAULT_PERIOD_NS;

	if (interval->buckets && !interval->prometheus)
		return fail(error, ERROR_USAGE, "--buckets goes with --prometheus");
	if (!interval->period && !interval->prometheus)
		return true;
	struct interval_state *state = interval->state = g_new0(struct interval_state, 1);

	state->peaks = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	if ((interval->period && !parse_interval(interval->period, &period_ns, error)) ||
	    !parse_buckets(interval->buckets, &state->buckets, error) ||
	    (interval->prometheus && !check_replaceable(interval->prometheus, error)) ||
	    !choose_lines(interval, target, output, error))
		return false;
	struct sink *sink = slicer_init(&state->slicer, period_ns);

	interval->sink = interval->json ? sink : NULL;
	return true;
}

/* An older file gives way at the first line, so that the lines can be followed under its name. */
static bool write_line_of(struct outfile *file, const struct profile *slice, GError **error)
{
	json_write_summary(file->stream, slice, true);
	return outfile_publish(file, error);
}

static bool replace_metrics(const struct interval *interval, const struct profile *total,
			    GError **error)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	prometheus_write(out, total, interval->state->buckets, interval->state->peaks);
	fclose(out);
	return g_file_set_contents_full(interval->prometheus, text, (gssize)size,
					G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}

static void write_results(void *task, void *data)
{
	g_autofree struct results *results = task;
	const struct interval *interval = data;
	struct interval_state *state = interval->state;

	if (!state->failed)
		state->failed = (results->slice &&
				 !write_line_of(&state->lines, results->slice, &state->error)) ||
				(results->total &&
				 !replace_metrics(interval, results->total, &state->error));
	profile_destroy(results->slice);
	profile_destroy(results->total);
	state->unwritten--;
}

static void hand_over(const struct interval *interval)
{
	struct interval_state *state = interval->state;
	struct results *results = g_new(struct results, 1);

	results->slice = interval->json ? slicer_take(&state->slicer) : NULL;
	results->total = interval->prometheus ? builder_snapshot(state->live->builder) : NULL;
	state->unwritten++;
	g_thread_pool_push(state->writer, results, NULL);
}

static bool step(void *data, GError **error)
{
	const struct interval *interval = data;
	struct interval_state *state = interval->state;

	(void)error;
	if (!state->unwritten && !state->live->over &&
	    slicer_is_due(&state->slicer, capture_progress(state->live->capture)))
		hand_over(interval);
	return !state->failed;
}

bool interval_run(struct interval *interval, struct live *live, GError **error)
{
	struct interval_state *state = interval->state;

	if (!state)
		return live_run(live, NULL, NULL, error);
	state->live = live;
	state->writer = g_thread_pool_new(write_results, interval, 1, TRUE, error);
	if (!state->writer) {
		live_finish(live);
		return false;
	}
	bool well = live_run(live, step, interval, error);

	hand_over(interval);
	g_thread_pool_free(g_steal_pointer(&state->writer), FALSE, TRUE);
	if (state->error && !*error)
		g_propagate_error(error, g_steal_pointer(&state->error));
	return well && !state->failed;
}

void interval_deinit(struct interval *interval)
{
	struct interval_state *state = interval->state;

	if (state) {
		slicer_deinit(&state->slicer);
		outfile_deinit(&state->lines);
		g_array_unref(state->peaks);
		g_clear_error(&state->error);
	}
	g_free(state);
	g_free(interval->period);
	g_free(interval->prometheus);
	g_free(interval->buckets);
	g_free(interval->json);
}
