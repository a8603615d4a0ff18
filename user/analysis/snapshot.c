/* Makes a profile from a running builder, by closing its open calls into copies of its totals. */
#include "analysis/estimate.h"
#include "analysis/state.h"

struct snapshot {
	struct builder *builder;
	struct ledger ledger;
	struct profile *profile;
};

static void close_copy(struct builder *builder, struct track *track, enum cpu_state state,
		       uint64_t until_ns, void *ledger)
{
	struct track copy = *track;

	stack_copy(&copy.stack, &track->stack);
	advance(builder, &copy.stack, MIN(until_ns, builder_now(builder)), state);
	pair_close(builder, ledger, &copy, ENDED_OPEN);
	stack_deinit(&copy.stack);
}

static void copy_facts(struct profile *profile, const struct builder *builder)
{
	const struct profile *facts = builder->facts;
	uint64_t now_ns = builder_now(builder);

	profile_set_run(profile, &facts->run);
	g_array_append_vals(profile->anchors, facts->anchors->data, facts->anchors->len);
	for (size_t i = 0; i < facts->notes->len; i++)
		profile_add_note(profile, &g_array_index(facts->notes, struct note, i));
	if (builder->withheld)
		profile_add_note(
			profile,
			&(struct note){ .kind = NOTE_ADVICE,
					.text = "What seemed to run within an unmeasured call is "
						"left out, since that call may have been over." });
	profile->progress = facts->progress;
	profile->progress.time_ns = now_ns;
	profile->limits = facts->limits;
	profile->to_ns = MIN(now_ns, builder->options.to_ns);
	profile->from_ns = MIN(builder->floor_ns, profile->to_ns);
	profile->windowed = profile->from_ns > 0 || profile->to_ns < now_ns;
	g_ptr_array_set_size(profile->regions, (int)builder->regions->len);
}

/* Most regions of a wide selection are never called, so they are copied when first used. */
static void use_region(const struct snapshot *snapshot, uint32_t id)
{
	const struct region_state *state = region_state(snapshot->builder, id);
	struct region region = state->region;

	region.counted_only &= !state->timed;
	if (!profile_region(snapshot->profile, id))
		profile_set_region(snapshot->profile, id, &region);
}

static void add_thread(const struct snapshot *snapshot, const struct task *task)
{
	struct profile *profile = snapshot->profile;
	struct part *part = NULL;

	id_map_each(entry, &task->tallies)
	{
		const struct tally *tally = &snapshot->ledger.tallies[entry->value];
		uint32_t region = (uint32_t)entry->tag - 1;

		if (tally_is_empty(tally))
			continue;
		if (!part)
			part = profile_add_part(
				profile, profile->threads,
				&(struct part){ .pid = task->info.pid,
						.tid = task->info.tid,
						.name = (char *)task->info.name,
						.process_name = (char *)task->info.process_name,
						.folded = task->folded });
		use_region(snapshot, region);
		struct row *row = profile_add_row(profile, &part->tables, region);

		tally_merge(&row->tally, tally);
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	/* The sum of ended threads, with tid 0, comes last. */
	uint32_t first = (uint32_t)a->tid - 1, second = (uint32_t)b->tid - 1;

	return (first > second) - (first < second);
}

static struct part *thread_at(const struct profile *profile, size_t index)
{
	return &g_array_index(profile->threads, struct part, index);
}

static void sum_rows(struct profile *profile, struct tables *to, struct id_map *index,
		     const GArray *rows, bool one_thread)
{
	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = row_at(rows, i);
		struct row *sum = profile_find_row(profile, to, index, row->region_id);

		tally_merge(&sum->tally, &row->tally);
		if (one_thread)
			moments_add(&sum->thread_spread, row_amount(row));
	}
}

static void sum_threads(struct profile *profile, struct tables *to, struct id_map *index,
			size_t first, size_t end)
{
	for (size_t i = first; i < end; i++) {
		const struct part *thread = thread_at(profile, i);

		sum_rows(profile, to, index, thread->tables.regions, !thread->folded);
		sum_rows(profile, to, index, thread->tables.counters, !thread->folded);
		sum_rows(profile, to, index, thread->tables.values, !thread->folded);
	}
}

static void add_processes(struct profile *profile)
{
	size_t count = profile->threads->len;

	if (!count || thread_at(profile, 0)->pid == thread_at(profile, count - 1)->pid)
		return;
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct part names = { .pid = thread_at(profile, first)->pid };
		struct id_map index = { 0 };

		for (; end < count && thread_at(profile, end)->pid == names.pid; end++) {
			/* After an exec, the main thread is there twice, and the later name wins.
			 */
			if (end == first || thread_at(profile, end)->tid == names.pid)
				names.name = names.process_name =
					thread_at(profile, end)->process_name;
		}
		sum_threads(profile, &profile_add_part(profile, profile->processes, &names)->tables,
			    &index, first, end);
		id_map_deinit(&index);
	}
}

static void add_totals(const struct snapshot *snapshot)
{
	struct profile *profile = snapshot->profile;
	struct id_map index = { 0 };

	sum_threads(profile, &profile->tables, &index, 0, profile->threads->len);
	for (uint32_t id = 0; id < profile->regions->len; id++) {
		const struct region_state *state = region_state(snapshot->builder, id);

		if (state && state->unmatched) {
			use_region(snapshot, id);
			profile_find_row(profile, &profile->tables, &index, id)->tally.unmatched =
				state->unmatched;
		}
	}
	id_map_deinit(&index);
}

static void derive_rows(GArray *rows, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < rows->len; i++) {
		struct row *row = row_at(rows, i);

		row->counted_only = row->region->counted_only;
		if (row->counted_only)
			row->tally.unmeasured = 0;
		row_derive(row);
	}
}

static void add_tree(const struct snapshot *snapshot)
{
	uint32_t count = tree_fold(snapshot->builder, snapshot->ledger.paths);
	const struct path *paths = snapshot->ledger.paths;
	g_autofree uint32_t *nodes = g_new0(uint32_t, count); /* first whether it is kept */
	GArray *tree = snapshot->profile->tree;

	for (uint32_t i = count - 1; i > DISCARD; i--) {
		if (nodes[i] || paths[i].calls || paths[i].wall_ns)
			nodes[i] = nodes[paths[i].parent] = true;
	}
	nodes[DISCARD] = NO_NODE;
	for (uint32_t i = DISCARD + 1; i < count; i++) {
		uint64_t net_ns = less(paths[i].wall_ns, paths[i].cost_ns);
		struct node node = {
			.parent = nodes[paths[i].parent],
			.region_id = paths[i].region,
			.calls = paths[i].calls,
			.unmeasured = paths[i].unmeasured,
			.exclusive_ns = paths[i].wall_ns,
			.net_exclusive_ns = net_ns,
			.estimated_exclusive_ns = net_ns,
		};

		if (!nodes[i])
			continue;
		use_region(snapshot, node.region_id);
		nodes[i] = tree->len;
		g_array_append_val(tree, node);
	}
	profile_sum_tree(snapshot->profile);
}

static void add_estimates(const struct snapshot *snapshot)
{
	const struct builder *builder = snapshot->builder;
	struct profile *profile = snapshot->profile;
	struct moment now = { profile->progress.time_ns, profile->progress.stolen_ns };
	g_autofree struct sampling *samplings = g_new0(struct sampling, profile->regions->len);
	bool any = false;

	for (uint32_t id = 0; id < profile->regions->len; id++) {
		if (!profile_region(profile, id))
			continue;
		samplings[id] = sampler_result(region_state(builder, id)->sampler, now,
					       builder->floor_ns, builder->options.to_ns);
		any |= samplings[id].coverage < 1;
	}
	if (any)
		profile_estimate(profile, samplings);
}

struct profile *builder_snapshot(struct builder *builder)
{
	/* Closing a call as open adds no duration, so the copies can share the histograms. */
	g_autofree struct tally *tallies =
		g_memdup2(builder->ledger.tallies, builder->tally_count * sizeof(struct tally));
	g_autofree struct path *paths =
		g_memdup2(builder->ledger.paths, builder->path_count * sizeof(struct path));
	g_autoptr(GPtrArray) tasks = tasks_list(builder);
	struct profile *profile = profile_create();
	struct snapshot snapshot = { builder, { tallies, paths, false }, profile };

	tracks_each(builder, close_copy, &snapshot.ledger);
	copy_facts(profile, builder);
	for (size_t i = 0; i < tasks->len; i++)
		add_thread(&snapshot, tasks->pdata[i]);
	g_array_sort(profile->threads, compare_parts);
	add_processes(profile);
	add_totals(&snapshot);
	profile_each_table(profile, derive_rows, NULL);
	add_tree(&snapshot);
	add_estimates(&snapshot);
	if (profile->progress.cpu_time_ended)
		profile_drop_cpu_time(profile);
	profile_sort(profile, SORT_EXCLUSIVE);
	return profile;
}
