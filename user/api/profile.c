/* A profile in the public header's types, and the ways to write one. */
#include <errno.h>
#include <locale.h>

#include "api/boundary.h"
#include "export/json.h"
#include "export/table.h"

struct sheet {
	struct spent_thread thread; /* first, so that it leads to its rows */
	struct spent_row *rows;
	size_t row_count;
};

struct spent_profile {
	struct profile *tables; /* owns the strings, and has the arrays' lengths */
	struct spent_run run;
	struct spent_region *regions;
	struct sheet merged, *threads;
	struct spent_node *nodes;
	struct spent_note *notes;
};

static struct spent_row show_row(const struct spent_profile *profile, const struct row *row)
{
	const struct tally *tally = &row->tally;
	const struct moments *values = tally->values ?: &(const struct moments){ 0 };

	return (struct spent_row){
		.region = &profile->regions[row->region_id],
		.calls = tally->calls,
		.ended = tally->ended,
		.open = tally->open,
		.unwound = tally->unwound,
		.unmeasured = tally->unmeasured,
		.inclusive_ns = tally->inclusive.wall_ns,
		.exclusive_ns = tally->exclusive.wall_ns,
		.net_inclusive_ns = row->net_inclusive_ns,
		.net_exclusive_ns = row->net_exclusive_ns,
		.runnable_ns = tally->exclusive.runnable_ns,
		.blocked_ns = tally->exclusive.blocked_ns,
		.min_ns = tally->min_ns,
		.mean_ns = tally_mean(tally),
		.p50_ns = row->p50_ns,
		.p90_ns = row->p90_ns,
		.p99_ns = row->p99_ns,
		.max_ns = tally->max_ns,
		.last_ns = tally->last_ns,
		.estimated_calls = row->estimated_calls,
		.estimated_inclusive_ns = row->estimated_inclusive_ns,
		.estimated_exclusive_ns = row->estimated_exclusive_ns,
		.coverage = row->coverage,
		.estimated = row->estimated,
		.counted_only = row->counted_only,
		.value_min = values->min,
		.value_max = values->max,
		.value_mean = (double)values->mean,
	};
}

static void show_rows(const struct spent_profile *profile, struct sheet *sheet,
		      const struct tables *tables)
{
	const struct row *row;

	sheet->rows = g_new(struct spent_row,
			    tables->regions->len + tables->counters->len + tables->values->len);
	while ((row = tables_row(tables, sheet->row_count)))
		sheet->rows[sheet->row_count++] = show_row(profile, row);
}

static void show_threads(struct spent_profile *profile, const GArray *parts)
{
	profile->threads = g_new0(struct sheet, parts->len);
	for (size_t i = 0; i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);

		profile->threads[i].thread =
			(struct spent_thread){ part->pid, part->tid, part->name,
					       part->process_name };
		show_rows(profile, &profile->threads[i], &part->tables);
	}
}

static void show_tree(struct spent_profile *profile, const GArray *tree)
{
	profile->nodes = g_new0(struct spent_node, tree->len);
	for (size_t i = 0; i < tree->len; i++) {
		const struct node *node = &g_array_index(tree, struct node, i);
		const struct spent_node *parent =
			node->parent == NO_NODE ? NULL : &profile->nodes[node->parent];

		profile->nodes[i] = (struct spent_node){
			.parent = parent,
			.region = &profile->regions[node->region_id],
			.depth = parent ? parent->depth + 1 : 0,
			.calls = node->calls,
			.unmeasured = node->unmeasured,
			.inclusive_ns = node->inclusive_ns,
			.exclusive_ns = node->exclusive_ns,
			.net_inclusive_ns = node->net_inclusive_ns,
			.net_exclusive_ns = node->net_exclusive_ns,
			.estimated_inclusive_ns = node->estimated_inclusive_ns,
			.estimated_exclusive_ns = node->estimated_exclusive_ns,
		};
	}
}

static void show_notes(struct spent_profile *profile, const GArray *notes)
{
	profile->notes = g_new(struct spent_note, notes->len);
	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = &g_array_index(notes, struct note, i);

		profile->notes[i] = (struct spent_note){
			.name = note->name,
			.module = note->module,
			.text = note->text,
			.blind = note->kind == NOTE_BLIND,
			.pid = note->pid,
			.from_ns = note->from_ns,
			.to_ns = note->to_ns,
		};
	}
}

struct spent_profile *boundary_profile(struct profile *tables)
{
	struct spent_profile *profile = g_new0(struct spent_profile, 1);

	profile->tables = tables;
	profile->run = (struct spent_run){
		.host = tables->run.host,
		.target = tables->run.target,
		.start_unix_ns = tables->run.anchor.unix_ns,
		.from_ns = tables->from_ns,
		.to_ns = tables->to_ns,
		.events = tables->progress.recorded,
		.lost_events = tables->progress.lost,
		.overhead = tables->progress.overhead,
		.cpu_time = tables->run.cpu_time,
		.cut_short = tables->cut_short,
		.limited = tables->limits,
	};
	profile->regions = g_new0(struct spent_region, tables->regions->len);
	for (uint32_t id = 0; id < tables->regions->len; id++)
		if (profile_region(tables, id))
			profile->regions[id] = boundary_region(profile_region(tables, id));
	show_rows(profile, &profile->merged, &tables->tables);
	show_threads(profile, tables->threads);
	show_tree(profile, tables->tree);
	show_notes(profile, tables->notes);
	return profile;
}

void spent_profile_free(struct spent_profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->tables->threads->len; i++)
		g_free(profile->threads[i].rows);
	g_free(profile->merged.rows);
	g_free(profile->threads);
	g_free(profile->regions);
	g_free(profile->nodes);
	g_free(profile->notes);
	profile_destroy(profile->tables);
	g_free(profile);
}

const struct spent_run *spent_profile_run(const struct spent_profile *profile)
{
	return &profile->run;
}

const struct spent_thread *spent_profile_thread(const struct spent_profile *profile, size_t index)
{
	return index < profile->tables->threads->len ? &profile->threads[index].thread : NULL;
}

const struct spent_row *spent_profile_row(const struct spent_profile *profile,
					  const struct spent_thread *thread, size_t index)
{
	const struct sheet *sheet = thread ? (const struct sheet *)thread : &profile->merged;

	return index < sheet->row_count ? &sheet->rows[index] : NULL;
}

const struct spent_node *spent_profile_node(const struct spent_profile *profile, size_t index)
{
	return index < profile->tables->tree->len ? &profile->nodes[index] : NULL;
}

const struct spent_note *spent_profile_note(const struct spent_profile *profile, size_t index)
{
	return index < profile->tables->notes->len ? &profile->notes[index] : NULL;
}

static bool flush(FILE *out, struct spent_error **error)
{
	return (fflush(out) == 0 && !ferror(out)) ||
	       boundary_refuse(error, SPENT_ERROR_SYSTEM, "cannot write the profile: %s",
			       g_strerror(errno));
}

bool spent_profile_write_json(const struct spent_profile *profile, FILE *out,
			      struct spent_error **error)
{
	json_write_summary(out, profile->tables, false);
	return flush(out, error);
}

bool spent_profile_print(const struct spent_profile *profile, FILE *out, struct spent_error **error)
{
	/* Tables are UTF-8 with numbers in their C form, whatever the caller's locale. */
	locale_t own = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

	if (!own)
		return boundary_refuse(error, SPENT_ERROR_SYSTEM, "the C.UTF-8 locale is missing");
	locale_t callers = uselocale(own);

	table_write(out, profile->tables, &(struct table_options){ 0 });
	uselocale(callers);
	freelocale(own);
	return flush(out, error);
}

static bool write_rows(const struct spent_profile *profile, const struct spent_thread *thread,
		       const struct spent_writer *writer)
{
	const struct spent_row *row;

	for (size_t i = 0; writer->row && (row = spent_profile_row(profile, thread, i)); i++)
		if (!writer->row(writer->data, thread, row))
			return false;
	return true;
}

static bool write_all(const struct spent_profile *profile, const struct spent_writer *writer)
{
	const struct spent_thread *thread;
	void *data = writer->data;
	bool going = (!writer->begin || writer->begin(data, &profile->run)) &&
		     write_rows(profile, NULL, writer);

	for (size_t i = 0; going && (thread = spent_profile_thread(profile, i)); i++)
		going = (!writer->thread || writer->thread(data, thread)) &&
			write_rows(profile, thread, writer);
	for (size_t i = 0; going && writer->node && i < profile->tables->tree->len; i++)
		going = writer->node(data, &profile->nodes[i]);
	for (size_t i = 0; going && writer->note && i < profile->tables->notes->len; i++)
		going = writer->note(data, &profile->notes[i]);
	return going && (!writer->end || writer->end(data));
}

bool spent_profile_write(const struct spent_profile *profile, const struct spent_writer *writer,
			 struct spent_error **error)
{
	g_autoptr(GError) cause = NULL;
	struct spent_writer whole;

	if (!boundary_copy_options(&whole, sizeof(whole), writer, &cause))
		return boundary_fail(error, cause);
	return write_all(profile, &whole) ||
	       boundary_refuse(error, SPENT_ERROR_SYSTEM, "the writer failed");
}
