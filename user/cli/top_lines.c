#include "cli/top_lines.h"

#include "export/labels.h"
#include "export/paths.h"
#include "model/text.h"
#include "model/units.h"

#define MAX_INDENT 12
#define LEAST_NAME_WIDTH 12
#define MIX UINT64_C(0x9e3779b97f4a7c15)

static struct top_line *add_line(struct top_lines *lines, uint32_t region_id, uint64_t within)
{
	const struct region_label *label = label_at(lines->labels, region_id);
	bool real = region_id < lines->profile->regions->len;
	struct top_line line = {
		.identity = (within + region_id + 1) * MIX,
		.region = real ? profile_region(lines->profile, region_id) : NULL,
		.label = label->text,
		.namesake = label->place,
		.sampled = label->row && row_is_sampled(label->row),
	};

	g_array_append_val(lines->lines, line);
	return &g_array_index(lines->lines, struct top_line, lines->lines->len - 1);
}

static void add_tables(struct top_lines *lines, const struct tables *tables, uint64_t within)
{
	const struct row *row;

	for (size_t i = 0; (row = tables_row(tables, i)); i++) {
		struct top_line *line = add_line(lines, row->region_id, within);

		line->row = row;
		line->sampled = row_is_sampled(row);
		line->calls = row->estimated_calls;
		line->inclusive_ns = row->estimated_inclusive_ns;
		line->exclusive_ns = row_weight(row);
	}
}

static void add_threads(struct top_lines *lines)
{
	for (size_t i = 0; i < lines->profile->threads->len; i++) {
		const struct part *thread = &g_array_index(lines->profile->threads, struct part, i);
		struct top_line heading = { .identity = (uint64_t)(thread->tid ?: -thread->pid)
							<< 32,
					    .thread = thread };

		g_array_append_val(lines->lines, heading);
		add_tables(lines, &thread->tables, heading.identity);
	}
}

static void add_tree(struct top_lines *lines)
{
	g_autoptr(GArray) paths = call_paths(lines->profile, MAX_PATH_DEPTH);
	uint64_t callers[MAX_PATH_DEPTH + 3] = { 0 };

	for (size_t i = 0; i < paths->len; i++) {
		const struct call_path *path = call_path_at(paths, i);
		struct top_line *line = add_line(lines, path->region_id, callers[path->depth]);

		callers[path->depth + 1] = line->identity;
		line->depth = path->depth;
		line->calls = path->own[WEIGHT_CALLS];
		line->inclusive_ns = path->total[WEIGHT_TIME];
		line->exclusive_ns = path->own[WEIGHT_TIME];
	}
}

void top_lines_init(struct top_lines *lines, struct profile *profile, struct top_choices choices)
{
	profile_sort(profile, choices.sort);
	*lines = (struct top_lines){ choices, profile,
				     g_array_new(FALSE, FALSE, sizeof(struct top_line)),
				     region_labels(profile) };
	if (choices.view == TOP_REGIONS)
		add_tables(lines, &profile->tables, 0);
	else if (choices.view == TOP_THREADS)
		add_threads(lines);
	else
		add_tree(lines);
}

void top_lines_deinit(struct top_lines *lines)
{
	g_clear_pointer(&lines->lines, g_array_unref);
	g_clear_pointer(&lines->labels, g_array_unref);
}

const char *top_title(const struct top_lines *lines, enum top_column column)
{
	static const char *const titles[TOP_COLUMNS] = { "CALLS",   "INCLUSIVE", "EXCLUSIVE",
							 "BLOCKED", "MEAN",	 "P99",
							 "MAX" };
	bool tree = lines->choices.view == TOP_TREE, split = lines->profile->run.cpu_time && !tree;

	if ((tree && column > TOP_EXCLUSIVE) || (column == TOP_BLOCKED && !split))
		return NULL;
	if (column == TOP_CALLS && !lines->choices.totals)
		return "CALLS/s";
	return column == TOP_EXCLUSIVE && split ? "ACTIVE" : titles[column];
}

bool top_sorts_by(const struct top_lines *lines, enum top_column column)
{
	static const enum top_column columns[] = {
		[SORT_EXCLUSIVE] = TOP_EXCLUSIVE,
		[SORT_INCLUSIVE] = TOP_INCLUSIVE,
		[SORT_CALLS] = TOP_CALLS,
		[SORT_MEAN] = TOP_MEAN,
		[SORT_P99] = TOP_P99,
		[SORT_MAX] = TOP_MAX,
		[SORT_NAME] = TOP_COLUMNS,
	};

	return column ==
	       (lines->choices.view == TOP_TREE ? TOP_INCLUSIVE : columns[lines->choices.sort]);
}

static double length_ns(const struct top_lines *lines)
{
	return (double)MAX(lines->profile->to_ns - lines->profile->from_ns, 1);
}

static char *calls_cell(const struct top_lines *lines, const struct top_line *line)
{
	double rate = (double)line->calls * NS_PER_S / length_ns(lines);
	const char *mark = !line->sampled ? "" : line->row ? "~" : ">=";

	if (!lines->choices.totals && rate < 100)
		return g_strdup_printf("%s%.1f", mark, rate);
	return g_strconcat(
		mark, format_count(lines->choices.totals ? line->calls : whole(rate)).text, NULL);
}

/* As a rate, 100% is one thread for all of the interval. */
static char *time_cell(const struct top_lines *lines, uint64_t ns, bool estimate)
{
	return g_strconcat(estimate ? "~" : "",
			   lines->choices.totals
				   ? format_duration(ns).text
				   : format_percent((double)ns / length_ns(lines)).text,
			   NULL);
}

static char *duration_cell(const struct row *row, uint64_t ns, bool lower_bound)
{
	return row->tally.ended
		       ? g_strconcat(lower_bound ? ">=" : "", format_duration(ns).text, NULL)
		       : g_strdup("-");
}

char *top_cell(const struct top_lines *lines, const struct top_line *line, enum top_column column)
{
	const struct row *row = line->row;

	if (column == TOP_CALLS)
		return calls_cell(lines, line);
	if (line->region && (line->region->counted_only || line->region->kind > REGION_SPAN))
		return g_strdup("-");
	switch (column) {
	case TOP_INCLUSIVE:
		return time_cell(lines, line->inclusive_ns, line->sampled);
	case TOP_EXCLUSIVE:
		return time_cell(lines, line->exclusive_ns, row ? row->estimated : line->sampled);
	case TOP_BLOCKED:
		return row->tally.cpu_unknown
			       ? g_strdup("-")
			       : time_cell(lines, row->estimated_exclusive_ns - line->exclusive_ns,
					   line->sampled);
	case TOP_MEAN:
		return duration_cell(row, tally_mean(&row->tally), false);
	case TOP_P99:
		return duration_cell(row, row->p99_ns, false);
	default:
		return duration_cell(row, row->tally.max_ns, line->sampled);
	}
}

static char *remark_on(const struct row *row)
{
	g_autofree char *marks = row_marks(row);
	GString *text = g_string_new(NULL);

	if (row->tally.values)
		g_string_printf(text, "  mean %.4Lg", row->tally.values->mean);
	else if (row->region->kind == REGION_COUNTER)
		g_string_assign(text, "  counter");
	if (*marks)
		g_string_append_printf(text, "  (%s)", marks);
	return g_string_free(text, FALSE);
}

char *top_name(const struct top_line *line, size_t width)
{
	if (line->thread)
		return thread_title(line->thread);
	g_autofree char *remark = line->row ? remark_on(line->row) : g_strdup("");
	g_autoptr(GString) indent = g_string_new(NULL);

	g_string_printf(indent, "%*s", 2 * (int)MIN(line->depth, MAX_INDENT), "");
	if (line->depth > MAX_INDENT)
		g_string_append_printf(indent, "[%u] ", line->depth);
	size_t room = less(width, indent->len + text_width(remark));
	g_autofree char *name = text_fit(line->label, MAX(room, LEAST_NAME_WIDTH));

	return g_strconcat(indent->str, name, remark, NULL);
}
