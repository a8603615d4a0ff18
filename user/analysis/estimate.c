/*
 * While a region is paused, its time is seen as its parent's, and its children as its siblings.
 * So each node of the tree is scaled to the whole run, what belongs under a sampled sibling is
 * moved there, and exclusive times are taken again from the result.
 */
#include "analysis/estimate.h"

#include "analysis/id_map.h"

/* How many sampled callers in a row a call is looked for above. */
#define MAX_HOPS 16

struct scale {
	double time;	  /* estimated inclusive time over that seen */
	double change;	  /* to its net exclusive time */
	double exclusive; /* estimated exclusive time over that seen */
};

struct estimator {
	struct profile *profile;
	const struct sampling *samplings;
	struct scale *scales; /* by region */
	double *placed;	      /* by node: estimated inclusive time still under its parent */
	double *exclusive;    /* by node */
};

static struct node *node_at(const struct estimator *estimator, uint32_t index)
{
	return &g_array_index(estimator->profile->tree, struct node, index);
}

static uint64_t path_key(uint32_t parent, uint32_t region)
{
	return (uint64_t)parent << 32 | region;
}

/* An open call is as long as the run lets it be, so it says nothing of the unseen ones. */
static void scale_row(struct row *row, const struct sampling *sampling)
{
	const struct tally *tally = &row->tally;
	double calls = (double)tally->calls * sampling->factor;
	double untimed = calls - (double)tally->ended - (double)tally->open;

	row->coverage = sampling->coverage;
	if (!row_is_sampled(row))
		return;
	row->estimated = true;
	row->rough = sampling->rough;
	row->estimated_calls = whole(calls);
	if (tally->ended && untimed > 0)
		row->estimated_inclusive_ns +=
			whole((double)less(row->net_inclusive_ns, tally->open_net_ns) * untimed /
			      (double)tally->ended);
}

/* `seen` was under sampled callers; `stray` is its region's node further up. */
static void reclaim(struct estimator *estimator, uint32_t seen, uint32_t stray, uint32_t caller)
{
	uint32_t region = node_at(estimator, seen)->region_id;
	uint32_t caller_region = node_at(estimator, caller)->region_id;
	const struct sampling *own = &estimator->samplings[region];
	double moved = estimator->placed[stray];

	/* If it was watched whenever its caller was, its share of the caller is known. */
	if (own->coverage >= 1 || own->schedule == estimator->samplings[caller_region].schedule) {
		double hidden =
			(double)node_at(estimator, seen)->net_inclusive_ns *
			(estimator->scales[caller_region].time - estimator->scales[region].time);

		moved = CLAMP(hidden, 0, moved);
	}
	estimator->placed[stray] -= moved;
	estimator->exclusive[node_at(estimator, seen)->parent] -= moved;
}

static void reclaim_strays(struct estimator *estimator)
{
	uint32_t count = estimator->profile->tree->len;
	struct id_map paths = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = node_at(estimator, i);

		*id_map_slot(&paths, path_key(node->parent, node->region_id)) = i + 1;
	}
	for (uint32_t i = 0; i < count; i++) {
		uint32_t region = node_at(estimator, i)->region_id;
		uint32_t caller = node_at(estimator, i)->parent;

		for (int hops = 0; hops < MAX_HOPS && caller != NO_NODE; hops++) {
			const struct node *node = node_at(estimator, caller);

			if (estimator->samplings[node->region_id].coverage >= 1 ||
			    node->region_id == region)
				break;
			uint32_t stray = id_map_get(&paths, path_key(node->parent, region));

			if (stray)
				reclaim(estimator, i, stray - 1, caller);
			caller = node->parent;
		}
	}
	id_map_deinit(&paths);
}

static void estimate_tree(struct estimator *estimator)
{
	uint32_t count = estimator->profile->tree->len;

	for (uint32_t i = 0; i < count; i++) {
		struct node *node = node_at(estimator, i);

		estimator->placed[i] = estimator->exclusive[i] =
			(double)node->net_inclusive_ns * estimator->scales[node->region_id].time;
		node->estimated_inclusive_ns = 0;
	}
	reclaim_strays(estimator);
	for (uint32_t i = count; i-- > 0;) {
		struct node *node = node_at(estimator, i);

		estimator->scales[node->region_id].change +=
			estimator->exclusive[i] - (double)node->net_exclusive_ns;
		node->estimated_exclusive_ns = whole(estimator->exclusive[i]);
		node->estimated_inclusive_ns += node->estimated_exclusive_ns;
		if (node->parent == NO_NODE)
			continue;
		estimator->exclusive[node->parent] -= estimator->placed[i];
		node_at(estimator, node->parent)->estimated_inclusive_ns +=
			node->estimated_inclusive_ns;
	}
}

static void set_exclusive(struct row *row, double ns)
{
	row->estimated_exclusive_ns = MIN(whole(ns), row->estimated_inclusive_ns);
	if (!row_is_sampled(row)) {
		row->estimated = true;
		row->net_exclusive_ns = row->estimated_exclusive_ns;
	}
}

static void scale_rows(const struct estimator *estimator, GArray *rows)
{
	for (size_t i = 0; i < rows->len; i++)
		scale_row(row_at(rows, i), &estimator->samplings[row_at(rows, i)->region_id]);
}

/* The tree is of all threads, so each part's rows change in the same proportion as the whole. */
static void estimate_parts(const struct estimator *estimator, GArray *parts)
{
	for (size_t i = 0; i < parts->len; i++) {
		const struct tables *tables = &g_array_index(parts, struct part, i).tables;

		scale_rows(estimator, tables->regions);
		scale_rows(estimator, tables->counters);
		scale_rows(estimator, tables->values);
		for (size_t j = 0; j < tables->regions->len; j++) {
			struct row *row = row_at(tables->regions, j);
			double factor = estimator->scales[row->region_id].exclusive;

			if (factor >= 0)
				set_exclusive(row, (double)row->net_exclusive_ns * factor);
		}
	}
}

void profile_estimate(struct profile *profile, const struct sampling *samplings)
{
	g_autofree struct scale *scales = g_new(struct scale, profile->regions->len);
	g_autofree double *placed = g_new(double, profile->tree->len);
	g_autofree double *exclusive = g_new(double, profile->tree->len);
	struct estimator estimator = { profile, samplings, scales, placed, exclusive };
	GArray *rows = profile->tables.regions;

	for (size_t i = 0; i < profile->regions->len; i++)
		scales[i] = (struct scale){ .time = 1, .exclusive = -1 };
	scale_rows(&estimator, rows);
	scale_rows(&estimator, profile->tables.counters);
	scale_rows(&estimator, profile->tables.values);
	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = row_at(rows, i);

		if (row->net_inclusive_ns)
			scales[row->region_id].time =
				(double)row->estimated_inclusive_ns / (double)row->net_inclusive_ns;
	}
	estimate_tree(&estimator);
	for (size_t i = 0; i < rows->len; i++) {
		struct row *row = row_at(rows, i);
		struct scale *scale = &scales[row->region_id];
		double seen = (double)row->net_exclusive_ns;

		if (ABS(scale->change) < 1)
			continue;
		set_exclusive(row, seen + scale->change);
		scale->exclusive = seen > 0 ? (double)row->estimated_exclusive_ns / seen : 1;
	}
	estimate_parts(&estimator, profile->threads);
	estimate_parts(&estimator, profile->processes);
}
