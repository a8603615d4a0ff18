/* spent export: recordings and summaries in the formats of other tools. */
#include <unistd.h>

#include "analysis/merge.h"
#include "cli/cli.h"
#include "cli/destination.h"
#include "cli/input.h"
#include "export/exporter.h"
#include "export/labels.h"
#include "export/prometheus.h"
#include "model/error.h"
#include "process/process.h"

#define SHOWN_MARKS 5

struct export
{
	char *format, *path, *weight, *buckets;
	gboolean threads;
	struct input input;

	const struct exporter *exporter;
	struct export_job job;
	struct outfile file;
};

static bool goes_with(const struct export *export, bool given, const char *option,
		      const struct exporter *one, const struct exporter *other, GError **error)
{
	return !given || export->exporter == one || export->exporter == other ||
	       fail(error, ERROR_USAGE, "%s does not apply to --format %s", option,
		    export->exporter->name);
}

static bool parse_weight(const char *text, enum weight *weight, GError **error)
{
	for (*weight = 0; *weight < WEIGHTS; ++*weight) {
		if (!text || g_ascii_strcasecmp(text, weight_names[*weight]) == 0)
			return true;
	}
	return fail(error, ERROR_USAGE, "--weight takes time, raw or calls, not '%s'", text);
}

static bool prepare(struct export *export, char *const *inputs, GError **error)
{
	const char *path = export->path ?: "-";
	struct export_job *job = &export->job;

	if (!(export->exporter = exporter_find(export->format, path, error)) ||
	    !goes_with(export, export->weight, "--weight", &folded_exporter, &pprof_exporter,
		       error) ||
	    !goes_with(export, export->threads, "--threads", &csv_exporter, NULL, error) ||
	    !goes_with(export, export->buckets, "--buckets", &prometheus_exporter, NULL, error) ||
	    !parse_weight(export->weight, &job->weight, error) ||
	    !parse_buckets(export->buckets, &job->buckets, error) ||
	    !input_prepare(&export->input, error) ||
	    !destination_open(&export->file, "-o", path, inputs, error))
		return false;
	job->out = export->file.stream;
	job->threads = export->threads;
	return !export->exporter->binary || !isatty(fileno(job->out)) ||
	       fail(error, ERROR_USAGE, "%s is not text: name a file with -o",
		    export->exporter->name);
}

/* Gives the format the calls of one file, and returns that file's tables. */
static struct profile *replay(struct export *export, struct source *source, int64_t zero_ns,
			      bool several, GError **error)
{
	struct builder_options options = { .observe = export->exporter->call,
					   .observer_data = export->job.state };

	if (!source->reader && !export->exporter->needs_calls)
		return input_read(&export->input, source, error);
	if (!input_window(&export->input, source, &options, error))
		return NULL;
	const struct run *run = &source->facts->run;

	export->exporter->begin_run(export->job.state,
				    &(struct export_run){
					    .host = several ? run->host : NULL,
					    .shift_ns = (uint64_t)run->anchor.unix_ns - zero_ns,
					    .from_ns = options.from_ns,
					    .to_ns = options.to_ns ?: UINT64_MAX,
				    });
	struct profile *profile = input_replay(&export->input, source, options, error);

	if (!profile || !source_is_sparse(source) || export->exporter->needs_calls)
		return profile;
	struct profile *tables = input_read(&export->input, source, error);

	if (tables)
		profile_add_note(tables,
				 &(struct note){ .kind = NOTE_ADVICE,
						 .text = "the timeline has slow calls only" });
	profile_destroy(profile);
	return tables;
}

/* The earliest time zero, which merged tables count from too. */
static bool open_sources(GArray *sources, char *const *paths, int64_t *zero_ns, GError **error)
{
	*zero_ns = INT64_MAX;
	process_raise_descriptor_limit();
	for (size_t i = 0; i < sources->len; i++) {
		struct source *source = &g_array_index(sources, struct source, i);

		if (!source_open(source, paths[i], error))
			return false;
		g_autoptr(Profile) summary = source->reader ? NULL : source_tables(source, error);

		if (!source->reader && !summary)
			return false;
		*zero_ns = MIN(*zero_ns, (summary ?: source->facts)->run.anchor.unix_ns);
	}
	return true;
}

static struct profile *replay_all(struct export *export, char *const *paths, size_t count,
				  GError **error)
{
	g_autoptr(GArray) sources = g_array_new(FALSE, TRUE, sizeof(struct source));
	int64_t zero_ns;
	bool well = true;

	g_array_set_clear_func(g_array_set_size(sources, count), (GDestroyNotify)source_close);
	if (!open_sources(sources, paths, &zero_ns, error))
		return NULL;
	if (count == 1)
		return replay(export, &g_array_index(sources, struct source, 0), zero_ns, false,
			      error);
	struct merger *merger = merger_create();

	for (size_t i = 0; well && i < count; i++) {
		struct source *source = &g_array_index(sources, struct source, i);
		g_autoptr(Profile) profile = replay(export, source, zero_ns, true, error);

		if ((well = profile))
			merger_add(merger, profile);
		source_close(source);
	}
	g_autoptr(Profile) sum = merger_finish(merger);

	return well ? g_steal_pointer(&sum) : NULL;
}

/* Some formats have no room for these, and most viewers hide them. */
static void say_marks(const struct profile *profile)
{
	g_auto(GStrv) marks = profile_marks(profile, SHOWN_MARKS);
	g_autofree char *lines = g_strjoinv("\n  ", marks);

	if (*lines)
		cli_say("remarks on these numbers:\n  %s", lines);
}

static bool run(struct export *export, char *const *paths, size_t count, GError **error)
{
	const struct exporter *exporter = export->exporter;
	bool streams = exporter->start && count;

	if (streams)
		exporter->start(&export->job);
	g_autoptr(Profile) profile = streams ? replay_all(export, paths, count, error)
					     : input_load(&export->input, paths, count, error);
	bool well = profile && (!streams || input_check(&export->input, error));

	if (well || streams)
		exporter->write(&export->job, well ? profile : NULL);
	if (!well || !outfile_commit(&export->file, error))
		return false;
	say_marks(profile);
	return true;
}

int cmd_export(int argc, char **argv)
{
	struct export export = { 0 };
	const GOptionEntry entries[] = {
		{ "format", 'f', 0, G_OPTION_ARG_FILENAME, &export.format,
		  "trace-event, pprof, callgrind, folded, html, csv or prometheus", "NAME" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &export.path,
		  "Where to write it (default: standard output)", "FILE" },
		{ "weight", 0, 0, G_OPTION_ARG_FILENAME, &export.weight,
		  "folded, pprof: time (the default), raw or calls", "KIND" },
		{ "threads", 0, 0, G_OPTION_ARG_NONE, &export.threads, "csv: rows for each thread",
		  NULL },
		{ "buckets", 0, 0, G_OPTION_ARG_FILENAME, &export.buckets,
		  "prometheus: buckets to each doubling (default: " G_STRINGIFY(
			  DEFAULT_BUCKETS) ")",
		  "N" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = cli_options(
		"FILE...", "Writes recordings or summaries as a page, or for other tools.",
		"  spent export -o run.html run.rec\n"
		"  spent export --format trace-event --from 2s --to 3s -o t.json run.rec\n"
		"  spent export --format pprof -o all.pb.gz host1.rec host2.rec\n",
		entries);
	g_autoptr(GError) error = NULL;

	input_add_options(&export.input, context);
	bool well = cli_parse(context, &argc, &argv, &error) &&
		    prepare(&export, argv + 1, &error) && run(&export, argv + 1, argc - 1, &error);

	destination_close(&export.file);
	input_deinit(&export.input);
	g_free(export.format);
	g_free(export.path);
	g_free(export.weight);
	g_free(export.buckets);
	return well ? STATUS_OK : cli_fail(error);
}
