/* spent diff: what changed between two runs, and a gate for CI. */
#include <string.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"
#include "export/diff_view.h"
#include "model/error.h"
#include "model/units.h"

/* By default, a region matters if it has both this share of the total and this much time. */
#define LEAST_SHARE 0.01
#define LEAST_NS NS_PER_MS

struct gate {
	char *fail_above_text, *ignore_below_text;
	double fail_above, least_share;
	uint64_t least_ns;
};

static bool parse_gate(struct gate *gate, GError **error)
{
	const char *least = gate->ignore_below_text;

	if (!least) {
		gate->least_share = LEAST_SHARE;
		gate->least_ns = LEAST_NS;
	} else if (strchr(least, '%') ? !parse_percent(least, &gate->least_share, error)
				      : !parse_duration(least, &gate->least_ns, error)) {
		return false;
	}
	return !gate->fail_above_text ||
	       parse_percent(gate->fail_above_text, &gate->fail_above, error);
}

/* A gate that passes for lack of data would hide every later regression. */
static bool can_judge(const struct profile *profile, const char *path, GError **error)
{
	if (!profile->tables.regions->len)
		return fail(error, ERROR_USAGE,
			    "%s has no calls, so --fail-above has nothing to judge", path);
	if (profile->progress.lost || (profile->cut_short && !profile->windowed))
		return fail(error, ERROR_DAMAGED,
			    "%s %s, so its times are too low for --fail-above to judge", path,
			    profile->progress.lost ? "lost events" : "is cut short");
	return true;
}

static int write_diff(const struct diff *diff, struct output *output, GError **error)
{
	struct table_options options = output_table_options(output, stdout);

	if (output->json) {
		diff_write_json(output->json_file.stream, diff);
		if (!outfile_commit(&output->json_file, error))
			return STATUS_ERROR;
	}
	if (!output_takes_stdout(output))
		diff_write_table(stdout, diff, &options);
	return diff_fails(diff) ? STATUS_GATE_FAILED : STATUS_OK;
}

static int compare(char *const *paths, struct input *input, struct output *output,
		   const struct gate *gate, GError **error)
{
	g_autoptr(Profile) old = input_read_path(input, paths[0], error);
	g_autoptr(Profile) new = old ? input_read_path(input, paths[1], error) : NULL;
	struct diff diff;

	if (!new || !input_check(input, error) ||
	    (gate->fail_above_text &&
	     (!can_judge(old, paths[0], error) || !can_judge(new, paths[1], error))))
		return STATUS_ERROR;
	diff_init(&diff, old, new);
	if (gate->fail_above_text)
		diff_gate(
			&diff, gate->fail_above,
			MAX(gate->least_ns, whole(gate->least_share * (double)diff.new_total_ns)));
	int status = write_diff(&diff, output, error);

	diff_deinit(&diff);
	return status;
}

int cmd_diff(int argc, char **argv)
{
	struct gate gate = { 0 };
	g_auto(Input) input = { 0 };
	g_auto(Output) output = { 0 };
	const GOptionEntry entries[] = {
		{ "fail-above", 0, 0, G_OPTION_ARG_FILENAME, &gate.fail_above_text,
		  "Exit with 1 if a region that matters, or the total, grew by more", "PERCENT" },
		{ "ignore-below", 0, 0, G_OPTION_ARG_FILENAME, &gate.ignore_below_text,
		  "A share or time below which a region does not matter (default: 1% or 1ms)",
		  "SIZE" },
		{ "json", 0, 0, G_OPTION_ARG_FILENAME, &output.json,
		  "Write the changes as JSON; - is standard output", "FILE" },
		{ "limit", 0, 0, G_OPTION_ARG_FILENAME, &output.limit,
		  "Rows in the table (0 for all)", "N" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = cli_options(
		"OLD NEW",
		"Compares two recordings or JSON summaries, by the exclusive time of each region.",
		"  spent diff before.json after.json\n"
		"  spent diff --fail-above 10% main.json branch.json\n",
		entries);
	g_autoptr(GError) error = NULL;
	int status = STATUS_ERROR;

	input_add_options(&input, context);
	if (cli_parse(context, &argc, &argv, &error) &&
	    (argc == 3 ||
	     fail(&error, ERROR_USAGE, "diff takes two files: the old run and the new one")) &&
	    parse_gate(&gate, &error) && output_prepare(&output, argv + 1, &error) &&
	    input_prepare(&input, &error))
		status = compare(argv + 1, &input, &output, &gate, &error);
	g_free(gate.fail_above_text);
	g_free(gate.ignore_below_text);
	return error ? cli_fail(error) : status;
}
