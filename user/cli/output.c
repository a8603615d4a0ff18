#include "cli/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/destination.h"
#include "export/json.h"
#include "model/error.h"

#define DEFAULT_ROW_LIMIT 30

void output_add_options(struct output *output, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_FILENAME, &output->json,
		  "Write the JSON summary; - is standard output", "FILE" },
		{ "threads", 0, 0, G_OPTION_ARG_NONE, &output->threads,
		  "Add a table for each thread, and the spread between them", NULL },
		{ "tree", 0, 0, G_OPTION_ARG_NONE, &output->tree, "Add the call tree", NULL },
		{ "sort", 0, 0, G_OPTION_ARG_FILENAME, &output->sort,
		  "By exclusive (the default), inclusive, calls, mean, p99, max or name", "KEY" },
		{ "limit", 0, 0, G_OPTION_ARG_FILENAME, &output->limit,
		  "Rows in each table (default: " G_STRINGIFY(DEFAULT_ROW_LIMIT) "; 0 for all)",
		  "N" },
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool output_prepare(struct output *output, char *const *inputs, GError **error)
{
	guint64 limit = DEFAULT_ROW_LIMIT;

	if (output->limit &&
	    !g_ascii_string_to_unsigned(output->limit, 10, 0, G_MAXINT32, &limit, NULL))
		return fail(error, ERROR_USAGE, "--limit takes a number of rows, not '%s'",
			    output->limit);
	output->row_limit = limit;
	return (!output->sort || parse_sort_key(output->sort, &output->sort_key, error)) &&
	       (!output->json ||
		destination_open(&output->json_file, "--json", output->json, inputs, error));
}

bool output_takes_stdout(const struct output *output)
{
	return output->json &&
	       (g_str_equal(output->json, "-") || g_str_equal(output->json, "/dev/stdout"));
}

struct table_options output_table_options(const struct output *output, FILE *stream)
{
	const char *no_colour = g_getenv("NO_COLOR");
	struct winsize size = { 0 };
	bool terminal = ioctl(fileno(stream), TIOCGWINSZ, &size) == 0;

	return (struct table_options){
		.threads = output->threads,
		.tree = output->tree,
		.limit = output->row_limit,
		.width = terminal && !size.ws_col ? 80 : size.ws_col,
		.colour = terminal && !(no_colour && *no_colour) &&
			  g_strcmp0(g_getenv("TERM"), "dumb") != 0,
	};
}

bool output_write(struct output *output, struct profile *profile, FILE *stream, GError **error)
{
	struct table_options options = output_table_options(output, stream);
	bool written = true;

	profile_sort(profile, output->sort_key);
	/* The JSON comes first, so that a closed pipe after the table cannot cost it. */
	if (output->json) {
		json_write_summary(output->json_file.stream, profile, false);
		written = outfile_commit(&output->json_file, error);
	}
	if (stream != stdout || !output_takes_stdout(output))
		table_write(stream, profile, &options);
	return written;
}

void output_deinit(struct output *output)
{
	g_free(output->json);
	g_free(output->sort);
	g_free(output->limit);
	destination_close(&output->json_file);
}
