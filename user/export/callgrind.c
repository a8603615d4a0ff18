/*
 * The callgrind format: each region's own cost, and that of each pair of caller and callee.
 *
 * Readers take a function's inclusive cost to be the sum of the calls to it. So the roots are given
 * a caller, and a call inside another of the same region is counted but carries no cost.
 */
#include <inttypes.h>

#include "export/exporter.h"
#include "export/labels.h"
#include "model/text.h"

/* With `callee` NO_REGION, the caller's own cost. */
struct arc {
	uint32_t caller, callee;
	uint64_t calls;
	uint64_t cost[WEIGHTS];
};

struct graph {
	FILE *out;
	const struct profile *profile;
	GArray *labels, *arcs;
	struct id_map index;
	uint32_t outside; /* the id of the roots' caller */
	bool *named;
};

static void add_arc(struct graph *graph, uint32_t caller, uint32_t callee, uint64_t calls,
		    const uint64_t *cost)
{
	uint32_t *place = id_map_slot(&graph->index, id_pair(caller, callee));

	if (!*place)
		*place = g_array_append_vals(graph->arcs, &(struct arc){ caller, callee, 0, { 0 } },
					     1)
				 ->len;
	struct arc *arc = &g_array_index(graph->arcs, struct arc, *place - 1);

	arc->calls += calls;
	for (int i = 0; cost && i < WEIGHTS; i++)
		arc->cost[i] += cost[i];
}

static int compare_arcs(const void *left, const void *right)
{
	const struct arc *a = left, *b = right;

	if (a->caller != b->caller)
		return a->caller < b->caller ? -1 : 1;
	return (a->callee < b->callee) - (a->callee > b->callee);
}

static void find_arcs(struct graph *graph, uint64_t *totals)
{
	g_autoptr(GArray) paths = call_paths(graph->profile, UINT32_MAX);
	g_autofree uint32_t *stack = g_new0(uint32_t, paths->len + 1);
	g_autofree uint32_t *open = g_new0(uint32_t, graph->outside + 1);
	uint32_t depth = 0;

	for (size_t i = 0; i < paths->len; i++) {
		const struct call_path *path = call_path_at(paths, i);

		while (depth > path->depth)
			open[stack[--depth]]--;
		add_arc(graph, path->region_id, NO_REGION, 0, path->own);
		add_arc(graph, depth ? stack[depth - 1] : graph->outside, path->region_id,
			path->own[WEIGHT_CALLS], open[path->region_id] ? NULL : path->total);
		open[stack[depth++] = path->region_id]++;
		for (int weight = 0; weight < WEIGHTS; weight++)
			totals[weight] += path->own[weight];
	}
	g_array_sort(graph->arcs, compare_arcs);
}

/* Writes the lines that name a function, and returns its line in its file. */
static uint32_t write_function(const struct graph *graph, uint32_t id, bool callee)
{
	static const struct region outside;
	const struct region *region =
		id == graph->outside ? &outside : profile_region(graph->profile, id);
	const char *prefix = callee ? "c" : "";
	g_autofree char *module = graph->named[id] ? NULL : text_printable(region->module ?: "???");
	g_autofree char *file = graph->named[id] ? NULL : text_printable(region->file ?: "???");
	const char *name = id == graph->outside ? "(untraced)" : label_at(graph->labels, id)->text;

	if (graph->named[id])
		fprintf(graph->out, "%sob=(%u)\n%sfl=(%u)\n%sfn=(%u)\n", prefix, id + 1, prefix,
			id + 1, prefix, id + 1);
	else
		fprintf(graph->out, "%sob=(%u) %s\n%sfl=(%u) %s\n%sfn=(%u) %s\n", prefix, id + 1,
			module, prefix, id + 1, file, prefix, id + 1, name);
	graph->named[id] = true;
	return region->line;
}

static void write_costs(FILE *out, const uint64_t *costs)
{
	for (int i = 0; i < WEIGHTS; i++)
		fprintf(out, " %" PRIu64, costs[i]);
	fputc('\n', out);
}

static void write_header(FILE *out, const struct profile *profile, const uint64_t *totals)
{
	g_auto(GStrv) marks = profile_marks(profile, 0);
	g_autofree char *target = text_printable(profile->run.target);

	fprintf(out, "# callgrind format\nversion: 1\ncreator: spent " SPENT_VERSION "\ncmd: %s\n",
		target);
	for (char **mark = marks; *mark; mark++)
		fprintf(out, "desc: Remark: %s\n", *mark);
	fputs("positions: line\n"
	      "event: Time : Time without the cost of probes (ns)\n"
	      "event: Raw : Time as measured (ns)\n"
	      "events: Time Raw Calls\n"
	      "summary:",
	      out);
	write_costs(out, totals);
}

static void write_callgrind(struct export_job *job, const struct profile *profile)
{
	g_autoptr(GArray) labels = region_labels(profile);
	g_autoptr(GArray) arcs = g_array_new(FALSE, FALSE, sizeof(struct arc));
	g_autofree bool *named = g_new0(bool, labels->len);
	struct graph graph = { job->out, profile, labels, arcs, { 0 }, labels->len - 1, named };
	uint64_t totals[WEIGHTS] = { 0 };
	uint32_t line = 0;

	find_arcs(&graph, totals);
	write_header(job->out, profile, totals);
	for (size_t i = 0; i < arcs->len; i++) {
		const struct arc *arc = &g_array_index(arcs, struct arc, i);

		if (!i || arc[-1].caller != arc->caller) {
			fputc('\n', job->out);
			line = write_function(&graph, arc->caller, false);
		}
		/* A window can hold time of calls that began before it, but readers need a call. */
		if (arc->callee != NO_REGION)
			fprintf(job->out, "calls=%" PRIu64 " %u\n", MAX(arc->calls, 1),
				write_function(&graph, arc->callee, true));
		fprintf(job->out, "%u", line);
		write_costs(job->out, arc->cost);
	}
	id_map_deinit(&graph.index);
}

const struct exporter callgrind_exporter = {
	.name = "callgrind",
	.suffixes = ".callgrind callgrind.out",
	.write = write_callgrind,
};
