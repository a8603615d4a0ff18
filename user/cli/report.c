/* spent report: the tables of recordings and summaries, or the answers to narrower questions. */
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/meter.h"
#include "cli/output.h"
#include "export/answers.h"
#include "model/error.h"
#include "model/units.h"

#define DEFAULT_CALLS 10
#define MOST_TREES 200
/* Calls in flight are whole stacks, so more of them are shown. */
#define IN_FLIGHT_PER_ROW 4
/* A log line may lag the end of its call by this much or, if that is more, by the call's length. */
#define USUAL_LAG_NS (100 * NS_PER_MS)
#define LONGEST_LAG_NS NS_PER_S

enum verdict {
	UNDECIDED,
	CHOSEN,
	PASSED_OVER,
};

struct report {
	struct input input;
	struct output output;
	char *at, *slowest, *callers, *histogram;

	struct when when;
	struct region_filter *slowest_filter;
	GByteArray *verdicts; /* of that filter, by region id */
	struct answers answers;
};

static struct region_filter *filter_of(const char *option, char *text, GError **error)
{
	return region_filter_create(option, (char *[]){ text, NULL }, error);
}

static bool is_asked_about(struct report *report, const struct call *call)
{
	while (report->verdicts->len <= call->region_id)
		g_byte_array_append(report->verdicts, &(uint8_t){ UNDECIDED }, 1);
	uint8_t *verdict = &report->verdicts->data[call->region_id];

	if (*verdict == UNDECIDED)
		*verdict = region_filter_matches(report->slowest_filter, call->region)
				   ? CHOSEN
				   : PASSED_OVER;
	return *verdict == CHOSEN;
}

static void observe_moment(struct report *report, const struct call *call)
{
	uint64_t at_ns = report->when.time_ns, lag_ns = less(at_ns, call->end_ns);

	if (call->begin_ns <= at_ns &&
	    (call->end_ns > at_ns || (call->ending == ENDED_OPEN && !lag_ns)))
		shortlist_offer(&report->answers.in_flight, call);
	/* One that ends within the stamp's last digit may have been either. */
	if (call->ending <= ENDED_UNWOUND && call->end_ns < at_ns + report->when.resolution_ns &&
	    lag_ns <= MAX(USUAL_LAG_NS, call->end_ns - call->begin_ns))
		shortlist_offer(&report->answers.just_ended, call);
}

static void observe(void *data, const struct call *call)
{
	struct report *report = data;

	if (report->at)
		observe_moment(report, call);
	if (report->slowest && call->ending != ENDED_UNMEASURED && is_asked_about(report, call))
		shortlist_offer(&report->answers.slowest, call);
}

static size_t list_size(const struct output *output, size_t usual, size_t per_row)
{
	if (!output->limit)
		return usual;
	return output->row_limit ? output->row_limit * per_row : G_MAXINT32;
}

static bool prepare_moment(struct report *report, const struct source *source,
			   struct builder_options *options, GError **error)
{
	const struct output *output = &report->output;

	if (report->input.from || report->input.to)
		return fail(error, ERROR_USAGE,
			    "--at chooses its own window; leave out --from and --to");
	if (!when_parse(report->at, source->facts, &report->when, error))
		return false;
	options->from_ns = less(report->when.time_ns, LONGEST_LAG_NS);
	options->to_ns = report->when.time_ns + report->when.resolution_ns;
	report->answers.at_ns = report->when.time_ns;
	shortlist_init(&report->answers.in_flight,
		       list_size(output, output->row_limit * IN_FLIGHT_PER_ROW, IN_FLIGHT_PER_ROW));
	shortlist_init(&report->answers.just_ended, list_size(output, DEFAULT_CALLS, 1));
	return true;
}

/* Each tree is one more replay, which passes over all the chunks but the call's own. */
static bool add_trees(struct report *report, struct source *source, GError **error)
{
	for (size_t i = 0; i < MIN(report->answers.slowest.calls->len, MOST_TREES); i++) {
		struct kept_call *kept = kept_call_at(&report->answers.slowest, i);
		struct builder_options options = {
			.from_ns = kept->call.begin_ns,
			.to_ns = MAX(kept->call.end_ns, kept->call.begin_ns + 1),
			.only = &kept->call,
			.rename = input_name_region,
			.filter_data = &report->input,
		};

		kept->inside = meter_replay(source, &options, true, error);
		if (!kept->inside)
			return false;
	}
	return true;
}

static struct profile *find_calls(struct report *report, const char *path, GError **error)
{
	struct builder_options options = { .observe = observe, .observer_data = report };
	struct answers *answers = &report->answers;
	g_auto(Source) source = { 0 };

	if (!source_open(&source, path, error) ||
	    !input_window(&report->input, &source, &options, error) ||
	    (report->at && !prepare_moment(report, &source, &options, error)) ||
	    !(report->slowest_filter = filter_of("--slowest", report->slowest, error)))
		return NULL;
	if (report->slowest)
		shortlist_init(&answers->slowest, list_size(&report->output, DEFAULT_CALLS, 1));
	g_autoptr(Profile) profile = input_replay(&report->input, &source, options, error);

	if (!profile || !input_check(&report->input, error))
		return NULL;
	if (report->at) {
		shortlist_settle(&answers->in_flight);
		shortlist_sort_by_stack(&answers->in_flight);
		shortlist_settle(&answers->just_ended);
	}
	if (report->slowest) {
		shortlist_settle(&answers->slowest);
		/* No slow call is an answer, where only slow calls were kept. */
		if ((!source_is_sparse(&source) &&
		     !region_filter_check(report->slowest_filter, error)) ||
		    !add_trees(report, &source, error))
			return NULL;
	}
	return g_steal_pointer(&profile);
}

/* For each region id, whether `text` names it. The caller frees the array. */
static bool *choose_regions(const struct profile *profile, const char *option, char *text,
			    GError **error)
{
	g_autoptr(RegionFilter) filter = filter_of(option, text, error);
	g_autofree bool *chosen = g_new0(bool, profile->regions->len + 1);

	for (size_t i = 0; filter && i < profile->tables.regions->len; i++) {
		const struct row *row = row_at(profile->tables.regions, i);

		chosen[row->region_id] = region_filter_matches(filter, row->region);
	}
	return filter && region_filter_check(filter, error) ? g_steal_pointer(&chosen) : NULL;
}

static bool answer_from_tables(struct report *report, const struct profile *profile, GError **error)
{
	const GArray *rows = profile->tables.regions;
	g_autofree bool *called = NULL, *timed = NULL;

	if ((report->callers &&
	     !(called = choose_regions(profile, "--callers", report->callers, error))) ||
	    (report->histogram &&
	     !(timed = choose_regions(profile, "--histogram", report->histogram, error))))
		return false;
	if (called)
		report->answers.neighbours = neighbours_find(profile, called);
	for (size_t i = 0; timed && i < rows->len; i++) {
		if (timed[row_at(rows, i)->region_id])
			tally_merge(&report->answers.durations, &row_at(rows, i)->tally);
	}
	return true;
}

static bool write_answers(struct report *report, struct profile *profile, GError **error)
{
	struct output *output = &report->output;
	struct table_options options = output_table_options(output, stdout);

	report->answers.slowest_of = report->slowest;
	report->answers.callers_of = report->callers;
	report->answers.histogram_of = report->histogram;
	profile_sort(profile, output->sort_key);
	if (output->json) {
		answers_write_json(output->json_file.stream, profile, &report->answers);
		if (!outfile_commit(&output->json_file, error))
			return false;
	}
	if (!output_takes_stdout(output))
		answers_write_table(stdout, profile, &report->answers, &options);
	return true;
}

static bool run(struct report *report, char *const *paths, size_t count, GError **error)
{
	bool single_calls = report->at || report->slowest;

	if (single_calls && count != 1)
		return fail(error, ERROR_USAGE, "%s takes one recording",
			    report->at ? "--at" : "--slowest");
	if (!output_prepare(&report->output, paths, error) || !input_prepare(&report->input, error))
		return false;
	g_autoptr(Profile) profile = single_calls ? find_calls(report, paths[0], error)
						  : input_load(&report->input, paths, count, error);

	if (!profile)
		return false;
	if (!single_calls && !report->callers && !report->histogram)
		return output_write(&report->output, profile, stdout, error);
	return answer_from_tables(report, profile, error) && write_answers(report, profile, error);
}

static void report_deinit(struct report *report)
{
	input_deinit(&report->input);
	output_deinit(&report->output);
	g_free(report->at);
	g_free(report->slowest);
	g_free(report->callers);
	g_free(report->histogram);
	region_filter_destroy(report->slowest_filter);
	g_byte_array_unref(report->verdicts);
	answers_deinit(&report->answers);
}

int cmd_report(int argc, char **argv)
{
	struct report report = { .verdicts = g_byte_array_new() };
	const GOptionEntry entries[] = {
		{ "at", 0, 0, G_OPTION_ARG_FILENAME, &report.at,
		  "List the calls in flight then, and the slow ones that had just ended", "TIME" },
		{ "slowest", 0, 0, G_OPTION_ARG_FILENAME, &report.slowest,
		  "List its slowest calls, each with its call tree", "REGION" },
		{ "callers", 0, 0, G_OPTION_ARG_FILENAME, &report.callers,
		  "Split its time by caller and by callee", "REGION" },
		{ "callees", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &report.callers, NULL,
		  NULL },
		{ "histogram", 0, 0, G_OPTION_ARG_FILENAME, &report.histogram,
		  "Show how long its calls took", "REGION" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = cli_options(
		"FILE...", "Prints the tables of recordings or JSON summaries. Several are merged.",
		"  spent report run.rec --tree\n"
		"  spent report run.rec --at '2023-05-31 12:27:02,123'\n"
		"  spent report run.rec --from 1.5s --to 2s --within handle_request\n"
		"  spent report run.rec --slowest handle_request\n"
		"  spent report rank-*.json\n",
		entries);
	g_autoptr(GError) error = NULL;

	input_add_options(&report.input, context);
	output_add_options(&report.output, context);
	bool done = cli_parse(context, &argc, &argv, &error) &&
		    run(&report, argv + 1, argc - 1, &error);

	report_deinit(&report);
	return done ? STATUS_OK : cli_fail(error);
}
