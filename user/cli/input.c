#include "cli/input.h"

#include "analysis/merge.h"
#include "analysis/remap.h"
#include "cli/cli.h"
#include "cli/meter.h"
#include "cli/symbols.h"
#include "model/error.h"
#include "model/units.h"

void input_add_options(struct input *input, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &input->from,
		  "Start at an offset such as 1.5s, or a time pasted from a log", "TIME" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &input->to, "End there", "TIME" },
		{ "thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->threads,
		  "Only this thread, by id or name", "ID" },
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &input->pids,
		  "Only this process, by id or name", "ID" },
		{ "within", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->within,
		  "Only what ran inside this region or key", "REGION" },
		{ "region", 'r', 0, G_OPTION_ARG_FILENAME_ARRAY, &input->include,
		  "Only the rows of this region", "REGION" },
		{ "exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &input->exclude,
		  "Not the rows of this region", "REGION" },
		{ "symbols", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->symbol_paths,
		  "Name unnamed functions from this binary, debug file or debug directory",
		  "PATH" },
		CLI_DEBUGINFOD_OPTION(&input->debuginfod),
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool input_prepare(struct input *input, GError **error)
{
	return (input->within_filter = region_filter_create("--within", input->within, error)) &&
	       (input->include_filter = region_filter_create("--region", input->include, error)) &&
	       (input->exclude_filter = region_filter_create("--exclude", input->exclude, error)) &&
	       (input->symbols = symbols_create(input->symbol_paths, input->debuginfod, error));
}

void input_deinit(struct input *input)
{
	g_free(input->from);
	g_free(input->to);
	g_strfreev(input->threads);
	g_strfreev(input->pids);
	g_strfreev(input->within);
	g_strfreev(input->include);
	g_strfreev(input->exclude);
	g_strfreev(input->symbol_paths);
	region_filter_destroy(input->within_filter);
	region_filter_destroy(input->include_filter);
	region_filter_destroy(input->exclude_filter);
	symbols_destroy(input->symbols);
}

/* Each of `lists` has ids and globs on names, between commas. With no lists, all is chosen. */
static bool is_listed(char *const *lists, int32_t id, const char *name)
{
	g_autofree char *number = g_strdup_printf("%d", id);
	bool listed = !lists;

	for (; lists && *lists; lists++) {
		g_auto(GStrv) items = g_strsplit(*lists, ",", -1);

		for (char **item = items; *item; item++)
			listed |= g_str_equal(g_strstrip(*item), number) ||
				  g_pattern_match_simple(*item, name);
	}
	return listed;
}

static bool wants_thread(void *data, const struct thread_info *thread)
{
	struct input *input = data;
	bool wanted = is_listed(input->threads, thread->tid, thread->name) &&
		      is_listed(input->pids, thread->pid, thread->process_name);

	input->thread_matched |= wanted;
	return wanted;
}

static bool is_within(void *data, const struct region *region)
{
	return region_filter_matches(((struct input *)data)->within_filter, region);
}

static bool is_shown(void *data, const struct region *region)
{
	struct input *input = data;

	return (!input->include || region_filter_matches(input->include_filter, region)) &&
	       !region_filter_matches(input->exclude_filter, region);
}

void input_name_region(void *input, struct region *region)
{
	symbols_name(((struct input *)input)->symbols, region);
}

bool input_window(const struct input *input, const struct source *source,
		  struct builder_options *options, GError **error)
{
	struct when from = { 0 }, to = { 0 };

	if (!source_require_calls(source, error))
		return false;
	if ((input->from && !when_parse(input->from, source->facts, &from, error)) ||
	    (input->to && !when_parse(input->to, source->facts, &to, error))) {
		g_prefix_error(error, "%s: ", source->name);
		return false;
	}
	if (input->to && to.time_ns <= from.time_ns)
		return fail(error, ERROR_USAGE, "the window is empty: it would run from %s to %s",
			    format_offset(from.time_ns).text, format_offset(to.time_ns).text);
	options->from_ns = from.time_ns;
	options->to_ns = to.time_ns;
	return true;
}

static struct profile *keep_shown(struct input *input, struct profile *profile)
{
	if (profile && (input->include || input->exclude))
		profile_keep(profile, is_shown, input);
	return profile;
}

struct profile *input_replay(struct input *input, struct source *source,
			     struct builder_options options, GError **error)
{
	options.wants_thread = input->threads || input->pids ? wants_thread : NULL;
	options.is_within = input->within ? is_within : NULL;
	options.is_observed = input->include || input->exclude ? is_shown : NULL;
	options.rename = input_name_region;
	options.filter_data = input;
	return keep_shown(input, meter_replay(source, &options, false, error));
}

struct profile *input_read(struct input *input, struct source *source, GError **error)
{
	bool needs_calls =
		input->from || input->to || input->threads || input->pids || input->within;
	struct builder_options options = { 0 };

	if (needs_calls || !source_has_tables(source))
		return input_window(input, source, &options, error)
			       ? input_replay(input, source, options, error)
			       : NULL;
	struct profile *profile = source_tables(source, error);

	for (size_t i = 0; profile && i < profile->regions->len; i++) {
		if (profile->regions->pdata[i])
			input_name_region(input, profile->regions->pdata[i]);
	}
	return keep_shown(input, profile);
}

bool input_check(const struct input *input, GError **error)
{
	symbols_warn(input->symbols);
	if ((input->threads || input->pids) && !input->thread_matched)
		return fail(
			error, ERROR_NO_MATCH,
			"no traced thread matches %s\n  `spent report --threads` shows them all",
			input->threads ? "--thread" : "--pid");
	return region_filter_check(input->within_filter, error) &&
	       region_filter_check(input->include_filter, error);
}

struct profile *input_read_path(struct input *input, const char *path, GError **error)
{
	g_auto(Source) source = { 0 };

	return source_open(&source, path, error) ? input_read(input, &source, error) : NULL;
}

static struct profile *merge_paths(struct input *input, char *const *paths, size_t count,
				   GError **error)
{
	struct merger *merger = merger_create();

	for (size_t i = 0; i < count; i++) {
		g_autoptr(Profile) profile = input_read_path(input, paths[i], error);

		if (!profile) {
			profile_destroy(merger_finish(merger));
			return NULL;
		}
		merger_add(merger, profile);
	}
	return merger_finish(merger);
}

struct profile *input_load(struct input *input, char *const *paths, size_t count, GError **error)
{
	if (!count) {
		g_set_error(error, SPENT_ERROR, ERROR_USAGE,
			    "name a recording or a JSON summary\n  `%s --help` has examples",
			    g_get_prgname());
		return NULL;
	}
	g_autoptr(Profile) profile = count == 1 ? input_read_path(input, paths[0], error)
						: merge_paths(input, paths, count, error);

	return profile && input_check(input, error) ? g_steal_pointer(&profile) : NULL;
}
