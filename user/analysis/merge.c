#include "analysis/merge.h"

#include "analysis/remap.h"

struct merger {
	struct profile *sum;
	struct id_map rows, paths;
	GHashTable *namesakes; /* identity() to an array of region ids */
	GArray *used_by;       /* for each region, the last file that had it */
	uint32_t *ids;	       /* from the current file's region ids to the sum's */
	uint64_t shift_ns;     /* from its time to the sum's */
	uint64_t longest_ns;
};

struct merger *merger_create(void)
{
	struct merger *merger = g_new0(struct merger, 1);

	merger->sum = profile_create();
	merger->sum->files = 0;
	merger->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)g_array_unref);
	merger->used_by = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	return merger;
}

static char *identity(const struct region *region)
{
	g_autofree char *label = region_label(region);

	return g_strdup_printf("%d %s\n%s", region->kind, region->module ? region->module : "",
			       label);
}

/* Two static functions may share a name. In one build they differ by address, else by file. */
static bool is_same(const struct region *a, const struct region *b)
{
	if (a->build_id && g_strcmp0(a->build_id, b->build_id) == 0 && !a->key)
		return a->address == b->address;
	if (!a->file || !b->file)
		return true;
	g_autofree char *first = g_path_get_basename(a->file),
			*second = g_path_get_basename(b->file);

	return g_str_equal(first, second);
}

static uint32_t match_region(struct merger *merger, const struct region *region)
{
	struct profile *sum = merger->sum;
	g_autofree char *name = identity(region);
	GArray *ids = g_hash_table_lookup(merger->namesakes, name);
	uint32_t id = sum->regions->len;

	if (!ids) {
		ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		g_hash_table_insert(merger->namesakes, g_steal_pointer(&name), ids);
	}
	for (size_t i = 0; i < ids->len && id == sum->regions->len; i++) {
		uint32_t other = g_array_index(ids, uint32_t, i);

		if (g_array_index(merger->used_by, uint32_t, other) != sum->files &&
		    is_same(profile_region(sum, other), region))
			id = other;
	}
	if (id == sum->regions->len) {
		profile_set_region(sum, id, region);
		g_array_append_val(ids, id);
		g_array_set_size(merger->used_by, id + 1);
	}
	struct region *kept = sum->regions->pdata[id];

	kept->counted_only &= region->counted_only;
	kept->exact_overhead = MAX(kept->exact_overhead, region->exact_overhead);
	g_array_index(merger->used_by, uint32_t, id) = sum->files;
	return id;
}

static void add_row(struct row *to, const struct row *from, uint64_t shift_ns)
{
	struct tally tally = from->tally;
	double before = (double)to->estimated_calls, added = (double)from->estimated_calls;
	bool first = tally_is_empty(&to->tally);

	tally.max_at_ns += shift_ns;
	tally.last_at_ns += shift_ns;
	/* Calls that one run only counted are unmeasured beside those that another timed. */
	if (!first && to->counted_only != from->counted_only)
		tally.unmeasured += to->counted_only ? to->tally.calls : tally.calls;
	to->counted_only = from->counted_only && (first || to->counted_only);
	tally_merge(&to->tally, &tally);
	to->net_inclusive_ns += from->net_inclusive_ns;
	to->net_exclusive_ns += from->net_exclusive_ns;
	to->p50_ns = first ? from->p50_ns : tally_quantile(&to->tally, 0.5);
	to->p90_ns = first ? from->p90_ns : tally_quantile(&to->tally, 0.9);
	to->p99_ns = first ? from->p99_ns : tally_quantile(&to->tally, 0.99);
	to->coverage = before + added > 0
			       ? (to->coverage * before + from->coverage * added) / (before + added)
			       : MIN(to->coverage, from->coverage);
	to->estimated_calls += from->estimated_calls;
	to->estimated_inclusive_ns += from->estimated_inclusive_ns;
	to->estimated_exclusive_ns += from->estimated_exclusive_ns;
	to->rough |= from->rough;
	to->estimated |= from->estimated;
	moments_merge(&to->thread_spread, &from->thread_spread);
}

static void add_tables(struct merger *merger, struct tables *to, const struct tables *from)
{
	const struct row *row;

	for (size_t i = 0; (row = tables_row(from, i)); i++) {
		uint32_t id = merger->ids[row->region_id];
		bool total = to == &merger->sum->tables;
		struct row *sum = total ? profile_find_row(merger->sum, to, &merger->rows, id)
					: profile_add_row(merger->sum, to, id);

		add_row(sum, row, merger->shift_ns);
		moments_merge(&sum->file_spread, &row->file_spread);
		if (total && !row->file_spread.count)
			moments_add(&sum->file_spread, row_amount(row));
	}
}

static void add_part(struct merger *merger, GArray *to, struct part part, const char *host)
{
	if (!part.host)
		part.host = (char *)host;
	add_tables(merger, &profile_add_part(merger->sum, to, &part)->tables, &part.tables);
}

static void add_parts(struct merger *merger, const struct profile *profile)
{
	struct profile *sum = merger->sum;

	for (size_t i = 0; i < profile->threads->len; i++)
		add_part(merger, sum->threads, g_array_index(profile->threads, struct part, i),
			 profile->run.host);
	for (size_t i = 0; i < profile->processes->len; i++)
		add_part(merger, sum->processes, g_array_index(profile->processes, struct part, i),
			 profile->run.host);
	if (!profile->processes->len && profile->threads->len) {
		const struct part *thread = &g_array_index(profile->threads, struct part, 0);

		add_part(merger, sum->processes,
			 (struct part){ .pid = thread->pid,
					.name = thread->process_name,
					.process_name = thread->process_name,
					.tables = profile->tables },
			 profile->run.host);
	}
}

static void delay_rows(GArray *rows, void *ns)
{
	for (size_t i = 0; i < rows->len; i++) {
		row_at(rows, i)->tally.max_at_ns += *(uint64_t *)ns;
		row_at(rows, i)->tally.last_at_ns += *(uint64_t *)ns;
	}
}

static void delay_notes(GArray *notes, size_t first, uint64_t ns)
{
	for (size_t i = first; i < notes->len; i++) {
		g_array_index(notes, struct note, i).from_ns += ns;
		g_array_index(notes, struct note, i).to_ns += ns;
	}
}

static void align_clocks(struct merger *merger, const struct profile *profile)
{
	struct profile *sum = merger->sum;
	int64_t start = profile->run.anchor.unix_ns, zero = sum->run.anchor.unix_ns;
	uint64_t delay_ns = (uint64_t)zero - (uint64_t)start;

	merger->shift_ns = sum->files && start >= zero ? -delay_ns : 0;
	if (sum->files && start >= zero)
		return;
	profile_each_table(sum, delay_rows, &delay_ns);
	delay_notes(sum->notes, 0, delay_ns);
	sum->run.anchor = profile->run.anchor;
	sum->run.start_monotonic_ns = profile->run.start_monotonic_ns;
	sum->from_ns = profile->from_ns;
	g_array_set_size(sum->anchors, 0);
	g_array_append_vals(sum->anchors, profile->anchors->data, profile->anchors->len);
}

static void add_facts(struct merger *merger, const struct profile *profile)
{
	struct profile *sum = merger->sum;
	size_t notes = sum->notes->len;

	if (!sum->files)
		profile_set_run(sum, &profile->run);
	align_clocks(merger, profile);
	if (g_strcmp0(sum->run.host, profile->run.host) != 0)
		sum->run.host = NULL;
	sum->run.cpu_time &= profile->run.cpu_time;
	sum->run.max_overhead = MAX(sum->run.max_overhead, profile->run.max_overhead);
	sum->progress.time_ns = MAX(sum->progress.time_ns, profile->progress.time_ns);
	sum->progress.recorded += profile->progress.recorded;
	sum->progress.lost += profile->progress.lost;
	sum->progress.overhead = MAX(sum->progress.overhead, profile->progress.overhead);
	sum->windowed |= profile->windowed;
	sum->cut_short |= profile->cut_short;
	sum->limits |= profile->limits;
	sum->files += profile->files;
	merger->longest_ns = MAX(merger->longest_ns, profile->to_ns - profile->from_ns);
	for (size_t i = 0; i < profile->notes->len; i++)
		profile_add_note(sum, &g_array_index(profile->notes, struct note, i));
	delay_notes(sum->notes, notes, merger->shift_ns);
}

void merger_add(struct merger *merger, const struct profile *profile)
{
	g_autofree uint32_t *ids = g_new0(uint32_t, profile->regions->len + 1);

	add_facts(merger, profile);
	for (uint32_t id = 0; id < profile->regions->len; id++) {
		if (profile_region(profile, id))
			ids[id] = match_region(merger, profile_region(profile, id));
	}
	merger->ids = ids;
	add_tables(merger, &merger->sum->tables, &profile->tables);
	add_parts(merger, profile);
	profile_add_tree(merger->sum, &merger->paths, profile->tree, ids);
	merger->ids = NULL;
}

/* Every run of one program skips the same functions and gives the same advice. */
static void drop_repeated_notes(GArray *notes)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	size_t kept = 0;

	for (size_t i = 0; i < notes->len; i++) {
		struct note note = g_array_index(notes, struct note, i);

		/* Equal strings of one profile are at one address. */
		if (note.kind == NOTE_BLIND ||
		    g_hash_table_add(
			    seen, g_strdup_printf("%p %p %p", note.name, note.module, note.text)))
			g_array_index(notes, struct note, kept++) = note;
	}
	g_array_set_size(notes, kept);
}

struct profile *merger_finish(struct merger *merger)
{
	struct profile *sum = merger->sum;
	g_autofree char *target = g_strdup_printf("%u runs merged", sum->files);

	sum->run.target = profile_string(sum, target);
	sum->to_ns = sum->from_ns + merger->longest_ns;
	if (!sum->run.cpu_time)
		profile_drop_cpu_time(sum);
	drop_repeated_notes(sum->notes);
	profile_sum_tree(sum);
	profile_sort(sum, SORT_EXCLUSIVE);
	id_map_deinit(&merger->rows);
	id_map_deinit(&merger->paths);
	g_hash_table_unref(merger->namesakes);
	g_array_unref(merger->used_by);
	g_free(merger);
	return sum;
}
