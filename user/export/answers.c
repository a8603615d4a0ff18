#include "export/answers.h"

#include "analysis/timeline.h"
#include "export/grid.h"
#include "export/json.h"
#include "export/labels.h"

#define BAR_WIDTH 40
#define MOST_BARS 24
#define MAX_INDENT 16

struct sheet {
	FILE *out;
	const struct profile *profile;
	const struct table_options *options;
};

static char *length_text(const struct call *call)
{
	bool least = call_ending(call) == ENDED_OPEN;

	if (call->ending == ENDED_UNMEASURED)
		return g_strdup("-");
	return g_strconcat(least ? ">=" : "", format_duration(call->end_ns - call->begin_ns).text,
			   NULL);
}

static void write_calls(const struct sheet *sheet, const struct shortlist *list, bool nested)
{
	struct grid *grid = grid_create(sheet->options, "REGION");

	grid_column(grid, "BEGAN");
	grid_column(grid, "OFFSET");
	grid_column(grid, "DURATION");
	grid_column(grid, "THREAD");
	for (size_t i = 0; i < list->calls->len; i++) {
		const struct kept_call *kept = kept_call_at(list, i);
		g_autofree char *indent =
			g_strnfill(nested ? MIN(kept->call.depth, MAX_INDENT) : 0, ' ');
		g_autofree char *label = region_label(&kept->region),
				*length = length_text(&kept->call);
		g_autofree char *mark =
			g_strdup_printf("(%s)", ending_names[call_ending(&kept->call)]);
		g_autofree char *offset =
			g_strdup_printf("%.6fs", (double)kept->call.begin_ns / 1e9);
		g_autofree char *tid = g_strdup_printf("%d", kept->tid);

		grid_line(grid, indent, label,
			  call_ending(&kept->call) == ENDED_RETURNED ? NULL : mark);
		grid_cell(grid, timeline_clock(sheet->profile->anchors, kept->call.begin_ns).text,
			  NULL);
		grid_cell(grid, offset, NULL);
		grid_cell(grid, length, "bold");
		grid_cell(grid, tid, NULL);
	}
	grid_write(grid, sheet->out);
	if (!list->calls->len)
		fputs("None.\n", sheet->out);
}

static void write_at(const struct sheet *sheet, const struct answers *answers)
{
	write_line(sheet->out, sheet->options, true, "In flight at %s (%s):",
		   timeline_format(sheet->profile->anchors, answers->at_ns, 6).text,
		   format_offset(answers->at_ns).text);
	write_calls(sheet, &answers->in_flight, true);
	write_omission(sheet->out, answers->in_flight.offered - answers->in_flight.calls->len);
	fputc('\n', sheet->out);
	write_line(sheet->out, sheet->options, true, "The slowest that had just ended:");
	write_calls(sheet, &answers->just_ended, false);
}

static void write_slowest(const struct sheet *sheet, const struct answers *answers)
{
	const struct shortlist *list = &answers->slowest;
	struct table_options tree = *sheet->options;

	tree.limit = tree.limit ? MAX(tree.limit, 10) : 0;
	write_line(sheet->out, sheet->options, true,
		   "The slowest %u of %s calls of %s:", list->calls->len,
		   format_count(list->offered).text, answers->slowest_of);
	for (size_t i = 0; i < list->calls->len; i++) {
		const struct kept_call *kept = kept_call_at(list, i);
		g_autofree char *length = length_text(&kept->call);
		bool returned = call_ending(&kept->call) == ENDED_RETURNED;

		fputc('\n', sheet->out);
		write_line(sheet->out, sheet->options, true, "%s%s%s from %s (%s), thread %d %s",
			   length, returned ? "" : ", ",
			   returned ? "" : ending_names[call_ending(&kept->call)],
			   timeline_format(sheet->profile->anchors, kept->call.begin_ns, 6).text,
			   format_offset(kept->call.begin_ns).text, kept->tid, kept->thread_name);
		if (kept->inside)
			table_write_tree(sheet->out, kept->inside, &tree);
	}
}

static void write_neighbours(const struct sheet *sheet, const GArray *list, const char *title,
			     const char *nobody)
{
	struct grid *grid = grid_create(sheet->options, title);
	size_t shown = sheet->options->limit ? MIN(list->len, sheet->options->limit) : list->len;
	double total = 0;

	grid_column(grid, "CALLS");
	grid_column(grid, "TIME");
	grid_column(grid, "SHARE");
	for (size_t i = 0; i < list->len; i++)
		total += (double)g_array_index(list, struct neighbour, i).estimated_ns;
	for (size_t i = 0; i < shown; i++) {
		const struct neighbour *entry = &g_array_index(list, struct neighbour, i);
		g_autofree char *label =
			entry->region ? region_label(entry->region) : g_strdup(nobody);
		bool timed = !entry->region || !entry->region->counted_only;

		grid_line(grid, "", label, NULL);
		grid_cell(grid, format_count(entry->calls).text, NULL);
		grid_cell(grid, timed ? format_duration(entry->estimated_ns).text : "-", NULL);
		grid_cell(grid,
			  timed && total > 0
				  ? format_percent((double)entry->estimated_ns / total).text
				  : "-",
			  NULL);
	}
	grid_write(grid, sheet->out);
	write_omission(sheet->out, list->len - shown);
}

/* Counts by bar, each of `step` buckets, which is the least power of two that makes few enough. */
static GArray *group_buckets(const struct tally *tally, uint32_t *first, uint32_t *step)
{
	const struct histogram *histogram = &tally->histogram;
	uint32_t low = histogram_bucket(tally->min_ns), high = histogram_bucket(tally->max_ns);
	GArray *bars = g_array_new(FALSE, TRUE, sizeof(uint64_t));

	high = MAX(low, high);
	for (*step = 1; high / *step - low / *step >= MOST_BARS;)
		*step *= 2;
	*first = low / *step * *step;
	g_array_set_size(bars, high / *step - low / *step + 1);
	for (uint32_t i = 0; i < histogram->length; i++) {
		uint32_t bucket = CLAMP(histogram->first + i, low, high);

		g_array_index(bars, uint64_t, (bucket - *first) / *step) += histogram->counts[i];
	}
	return bars;
}

static void write_histogram(const struct sheet *sheet, const struct tally *tally)
{
	uint32_t first, step;
	g_autoptr(GArray) bars = group_buckets(tally, &first, &step);
	struct grid *grid = grid_create(sheet->options, "");
	uint64_t most = 1, below = 0;

	grid_column(grid, "FROM");
	grid_column(grid, "BELOW");
	grid_column(grid, "CALLS");
	grid_column(grid, "SO FAR");
	for (size_t i = 0; i < bars->len; i++)
		most = MAX(most, g_array_index(bars, uint64_t, i));
	for (uint32_t i = 0; i < bars->len; i++) {
		uint64_t count = g_array_index(bars, uint64_t, i);
		uint32_t last = MIN(first + (i + 1) * step, HISTOGRAM_BUCKETS) - 1;
		g_autofree char *bar = g_strnfill(
			MAX(whole((long double)count * BAR_WIDTH / most), count > 0), '#');

		below += count;
		grid_line(grid, "", bar, NULL);
		grid_cell(grid, format_duration(histogram_low(first + i * step)).text, NULL);
		grid_cell(grid, format_duration(histogram_high(last) + 1).text, NULL);
		grid_cell(grid, format_count(count).text, NULL);
		grid_cell(grid, format_percent((double)below / (double)tally->ended).text, NULL);
	}
	grid_write(grid, sheet->out);
	fprintf(sheet->out, "min %s, p50 %s, p90 %s, p99 %s, p99.9 %s, max %s\n",
		format_duration(tally->min_ns).text,
		format_duration(tally_quantile(tally, 0.5)).text,
		format_duration(tally_quantile(tally, 0.9)).text,
		format_duration(tally_quantile(tally, 0.99)).text,
		format_duration(tally_quantile(tally, 0.999)).text,
		format_duration(tally->max_ns).text);
}

void answers_write_table(FILE *out, const struct profile *profile, const struct answers *answers,
			 const struct table_options *options)
{
	struct sheet sheet = { out, profile, options };
	const char *gap = "";

	table_write_heading(out, profile, options);
	if (answers->in_flight.calls) {
		write_at(&sheet, answers);
		gap = "\n";
	}
	if (answers->callers_of) {
		fputs(gap, out);
		write_line(out, options, true, "The inclusive time of %s, by caller and by callee:",
			   answers->callers_of);
		write_neighbours(&sheet, answers->neighbours.callers, "CALLER", "(not traced)");
		fputc('\n', out);
		write_neighbours(&sheet, answers->neighbours.callees, "CALLEE", "(its own time)");
		gap = "\n";
	}
	if (answers->histogram_of) {
		fputs(gap, out);
		write_line(out, options, true, "The durations of %s ended calls of %s:",
			   format_count(answers->durations.ended).text, answers->histogram_of);
		if (answers->durations.ended)
			write_histogram(&sheet, &answers->durations);
		gap = "\n";
	}
	if (answers->slowest_of) {
		fputs(gap, out);
		write_slowest(&sheet, answers);
	}
	table_write_remarks(out, profile, options);
}

static void json_calls(struct json_out *json, const char *name, const struct shortlist *list,
		       const GArray *anchors)
{
	if (!list->calls)
		return;
	json_open(json, name, '[');
	for (size_t i = 0; i < list->calls->len; i++) {
		const struct kept_call *kept = kept_call_at(list, i);
		const struct call *call = &kept->call;

		json_open(json, NULL, '{');
		json_region_members(json, &kept->region);
		json_integer(json, "pid", kept->pid);
		json_integer(json, "tid", kept->tid);
		json_string(json, "thread_name", kept->thread_name);
		json_integer(json, "begin_ns", call->begin_ns);
		json_string(json, "begin_utc", timeline_utc(anchors, call->begin_ns).text);
		json_known(json, "duration_ns", call->ending != ENDED_UNMEASURED,
			   call->end_ns - call->begin_ns);
		json_string(json, "ending", ending_names[call_ending(call)]);
		json_integer(json, "depth", call->depth);
		if (kept->inside)
			json_write_tree(json, kept->inside);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_neighbours(struct json_out *json, const char *name, const GArray *list)
{
	if (!list)
		return;
	json_open(json, name, '[');
	for (size_t i = 0; i < list->len; i++) {
		const struct neighbour *entry = &g_array_index(list, struct neighbour, i);

		json_open(json, NULL, '{');
		json_string(json, "name", entry->region ? entry->region->name : NULL);
		json_string(json, "key", entry->region ? entry->region->key : NULL);
		json_integer(json, "calls", entry->calls);
		json_integer(json, "inclusive_ns", entry->inclusive_ns);
		json_integer(json, "estimated_inclusive_ns", entry->estimated_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void answers_write_json(FILE *out, const struct profile *profile, const struct answers *answers)
{
	struct json_out json = { .stream = out, .line_depth = 2 };

	json_open(&json, NULL, '{');
	json_summary_members(&json, profile);
	json_calls(&json, "in_flight", &answers->in_flight, profile->anchors);
	json_calls(&json, "just_ended", &answers->just_ended, profile->anchors);
	json_calls(&json, "slowest", &answers->slowest, profile->anchors);
	json_neighbours(&json, "callers", answers->neighbours.callers);
	json_neighbours(&json, "callees", answers->neighbours.callees);
	json_close(&json, '}');
}

void answers_deinit(struct answers *answers)
{
	shortlist_deinit(&answers->slowest);
	shortlist_deinit(&answers->in_flight);
	shortlist_deinit(&answers->just_ended);
	neighbours_deinit(&answers->neighbours);
	tally_deinit(&answers->durations);
}
