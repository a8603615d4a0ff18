#include "export/table.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/timeline.h"
#include "export/grid.h"
#include "export/labels.h"

/* With a row limit, only this many of the busiest processes get a table. */
#define SHOWN_PROCESSES 8
#define PROCESS_ROWS 10

enum mark {
	MARK_ESTIMATE = 1 << 0,
	MARK_PROBE_COST = 1 << 1,
	MARK_INLINED = 1 << 2,
	MARK_COUNTED = 1 << 3,
	MARK_ROUGH = 1 << 4,
};

struct page {
	FILE *out;
	const struct profile *profile;
	const struct table_options *options;
	const GArray *labels;
	unsigned marks; /* those used, which the legend explains */
};

static void add_word(struct page *page, GString *marks, enum mark mark, const char *word)
{
	page->marks |= mark;
	g_string_append_printf(marks, ", %s", word);
}

static void start_line(struct page *page, struct grid *grid, const struct row *row)
{
	g_autoptr(GString) marks = tally_marks(&row->tally);

	if (row->counted_only)
		add_word(page, marks, MARK_COUNTED, "counted");
	if (row->rough)
		add_word(page, marks, MARK_ROUGH, "rough");
	if (row_is_mostly_probe_cost(row))
		add_word(page, marks, MARK_PROBE_COST, "probe cost");
	if (row->region->inlined)
		add_word(page, marks, MARK_INLINED, "inlined");
	if (marks->len)
		g_string_append_c(g_string_overwrite(g_string_erase(marks, 0, 1), 0, "("), ')');
	grid_line(grid, "", label_at(page->labels, row->region_id)->text, marks->str);
}

static void number_cell(struct page *page, struct grid *grid, struct quantity number, bool estimate)
{
	g_autofree char *text = g_strconcat(estimate ? "~" : "", number.text, NULL);

	page->marks |= estimate ? MARK_ESTIMATE : 0;
	grid_cell(grid, text, estimate ? "yellow" : NULL);
}

static void time_cell(struct page *page, struct grid *grid, bool known, uint64_t ns, bool estimate)
{
	if (known)
		number_cell(page, grid, format_duration(ns), estimate);
	else
		grid_cell(grid, "-", NULL);
}

/* How far the busiest is above the mean: 1.0x is even. */
static void spread_cell(struct grid *grid, const struct moments *spread, bool shown)
{
	g_autofree char *text =
		g_strdup_printf("%.1Lfx of %" PRIu64, spread->max / spread->mean, spread->count);

	grid_cell(grid, shown && spread->count > 1 && spread->mean > 0 ? text : "", NULL);
}

static void add_spread_columns(struct grid *grid)
{
	grid_column(grid, "SEEN");
	grid_column(grid, "THREADS");
	grid_column(grid, "FILES");
}

static void spread_cells(const struct page *page, struct grid *grid, const struct row *row)
{
	grid_cell(grid, row_is_sampled(row) ? format_percent(row->coverage).text : "", "yellow");
	spread_cell(grid, &row->thread_spread, page->options->threads);
	spread_cell(grid, &row->file_spread, true);
}

static void add_region(struct page *page, struct grid *grid, const struct row *row, double total)
{
	const struct tally *tally = &row->tally;
	bool sampled = row_is_sampled(row), timed = !row->counted_only;
	uint64_t weight = row_weight(row);
	double share = total > 0 ? (double)weight / total : 0;

	start_line(page, grid, row);
	number_cell(page, grid, format_count(row->estimated_calls), sampled);
	time_cell(page, grid, timed, row->estimated_inclusive_ns, sampled);
	time_cell(page, grid, timed, weight, row->estimated);
	grid_cell(grid, timed ? format_percent(share).text : "-", share >= 0.1 ? "bold" : NULL);
	if (page->profile->run.cpu_time) {
		bool split = timed && !tally->cpu_unknown;

		time_cell(page, grid, split, tally->exclusive.runnable_ns, false);
		time_cell(page, grid, split, row->estimated_exclusive_ns - weight, sampled);
	}
	time_cell(page, grid, tally->ended, tally_mean(tally), false);
	time_cell(page, grid, tally->ended, row->p99_ns, false);
	g_autofree char *max =
		g_strconcat(sampled ? ">=" : "", format_duration(tally->max_ns).text, NULL);

	/* A narrow terminal needs the room for names. */
	if (page->options->width && page->options->width < 100)
		grid_cell(grid, "", NULL);
	else
		grid_cell(grid, tally->ended ? max : "-", NULL);
	spread_cells(page, grid, row);
}

static double total_weight(const GArray *rows)
{
	double total = 0;

	for (size_t i = 0; i < rows->len; i++)
		total += (double)row_weight(row_at(rows, i));
	return total;
}

static size_t shown_rows(const GArray *rows, size_t limit)
{
	return limit ? MIN(rows->len, limit) : rows->len;
}

static void end_table(const struct page *page, struct grid *grid, const GArray *rows, size_t limit)
{
	grid_write(grid, page->out);
	write_omission(page->out, rows->len - shown_rows(rows, limit));
}

static void write_regions(struct page *page, const GArray *rows, size_t limit)
{
	struct grid *grid = grid_create(page->options, "REGION");
	double total = total_weight(rows);

	grid_column(grid, "CALLS");
	grid_column(grid, "INCLUSIVE");
	grid_column(grid, page->profile->run.cpu_time ? "ACTIVE" : "EXCLUSIVE");
	grid_column(grid, "SHARE");
	if (page->profile->run.cpu_time) {
		grid_column(grid, "RUNNABLE");
		grid_column(grid, "BLOCKED");
	}
	grid_column(grid, "MEAN");
	grid_column(grid, "P99");
	grid_column(grid, "MAX");
	add_spread_columns(grid);
	for (size_t i = 0; i < shown_rows(rows, limit); i++)
		add_region(page, grid, row_at(rows, i), total);
	end_table(page, grid, rows, limit);
}

static void real_cell(struct grid *grid, long double number)
{
	int decimals = fabsl(number) < 1e6 && number != roundl(number) ? 2 : 0;
	g_autofree char *text = g_strdup_printf("%.*Lf", decimals, number);

	grid_cell(grid, text, NULL);
}

static void write_statistics(struct page *page, const GArray *rows, const char *title, size_t limit)
{
	static const char *const titles[] = { "COUNT", "SUM", "MIN", "MEAN", "MAX", "STDDEV" };
	struct grid *grid = grid_create(page->options, title);

	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		grid_column(grid, titles[i]);
	add_spread_columns(grid);
	for (size_t i = 0; i < shown_rows(rows, limit); i++) {
		const struct row *row = row_at(rows, i);
		const struct moments *values = row->tally.values;

		start_line(page, grid, row);
		number_cell(page, grid, format_count(row->estimated_calls), row_is_sampled(row));
		if (values) {
			real_cell(grid, (long double)values->sum);
			real_cell(grid, values->min);
			real_cell(grid, values->mean);
			real_cell(grid, values->max);
			real_cell(grid, moments_stddev(values));
		}
		for (size_t j = 1; !values && j < G_N_ELEMENTS(titles); j++)
			grid_cell(grid, "", NULL);
		spread_cells(page, grid, row);
	}
	end_table(page, grid, rows, limit);
}

static void write_tables(struct page *page, const struct tables *tables, size_t limit)
{
	write_regions(page, tables->regions, limit);
	if (tables->regions->len && tables->counters->len)
		fputc('\n', page->out);
	write_statistics(page, tables->counters, "COUNTER", limit);
	if (tables->regions->len + tables->counters->len && tables->values->len)
		fputc('\n', page->out);
	write_statistics(page, tables->values, "VALUE", limit);
}

static void write_part(struct page *page, const struct part *part, bool thread, size_t limit)
{
	g_autofree char *host = part->host ? g_strconcat(" on ", part->host, NULL) : g_strdup("");

	fputc('\n', page->out);
	if (!thread)
		write_line(page->out, page->options, true, "Process %d %s%s", part->pid, part->name,
			   host);
	else if (part->folded)
		write_line(page->out, page->options, true, "%s ended threads of %s (pid %d)%s",
			   format_count(part->folded).text, part->process_name, part->pid, host);
	else
		write_line(page->out, page->options, true, "Thread %d %s (pid %d)%s", part->tid,
			   part->name, part->pid, host);
	write_tables(page, &part->tables, limit);
}

struct ranked_part {
	const struct part *part;
	double weight;
};

static int compare_weights(const void *left, const void *right)
{
	const struct ranked_part *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight);
}

static void write_processes(struct page *page)
{
	const GArray *parts = page->profile->processes;
	size_t limit = page->options->limit;
	size_t shown = limit ? MIN(parts->len, SHOWN_PROCESSES) : parts->len;
	g_autoptr(GArray) ranking = g_array_new(FALSE, FALSE, sizeof(struct ranked_part));

	for (size_t i = 0; i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);
		struct ranked_part ranked = { part, total_weight(part->tables.regions) };

		g_array_append_val(ranking, ranked);
	}
	g_array_sort(ranking, compare_weights);
	for (size_t i = 0; i < shown; i++)
		write_part(page, g_array_index(ranking, struct ranked_part, i).part, false,
			   MIN(limit, PROCESS_ROWS));
	if (shown < parts->len)
		fprintf(page->out, "\n... and %s more processes; --limit 0 shows all\n",
			format_count(parts->len - shown).text);
}

static void write_legend(const struct page *page)
{
	static const char *const meanings[] = {
		"~: an estimate. SEEN is the share of the run in which it was traced.",
		"probe cost: probes took most of its exclusive time, so what is left is uncertain.",
		"inlined: it also has inlined copies, whose calls are not counted.",
		"counted: too short to time; its time is in its callers'.",
		"rough: too hot to measure its rate; the estimate may be many times too low.",
	};

	if (page->marks || page->profile->run.cpu_time)
		fputc('\n', page->out);
	if (page->profile->run.cpu_time)
		fputs("ACTIVE is exclusive time less BLOCKED. RUNNABLE is its part spent waiting "
		      "for a CPU.\n",
		      page->out);
	for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
		if (page->marks & 1U << i)
			fprintf(page->out, "%s\n", meanings[i]);
	}
}

void table_write(FILE *out, const struct profile *profile, const struct table_options *options)
{
	g_autoptr(GArray) labels = region_labels(profile);
	struct page page = { out, profile, options, labels, 0 };
	const struct tables *tables = &profile->tables;

	table_write_heading(out, profile, options);
	if (!tables->regions->len && !tables->counters->len && !tables->values->len)
		fputs("No calls were seen.\n", out);
	write_tables(&page, tables, options->limit);
	for (size_t i = 0; options->threads && i < profile->threads->len; i++)
		write_part(&page, &g_array_index(profile->threads, struct part, i), true,
			   options->limit);
	if (!options->threads)
		write_processes(&page);
	if (options->tree && profile->tree->len) {
		fputc('\n', out);
		table_write_tree(out, profile, options);
	}
	write_legend(&page);
	table_write_remarks(out, profile, options);
}
