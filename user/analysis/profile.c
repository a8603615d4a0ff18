#include "analysis/profile.h"

#include <string.h>

#include "model/error.h"

const struct limit_text limit_texts[LIMIT_KINDS] = {
	{ "threads", "many threads ended; the oldest are summed per process" },
	{ "stacks", "too many fibers, goroutines or keyed spans waited at once; calls of the "
		    "oldest are unmeasured" },
	{ "tree", "the call tree is full; the time of further paths is shown with their callers" },
	{ "depth", "calls or spans nested too deeply; some are unmeasured" },
	{ "notes", "there were too many notes to keep them all" },
};

static void row_clear(void *row)
{
	tally_deinit(&((struct row *)row)->tally);
}

static GArray *array_of(size_t size, GDestroyNotify clear)
{
	GArray *array = g_array_new(FALSE, TRUE, size);

	g_array_set_clear_func(array, clear);
	return array;
}

static struct tables tables_create(void)
{
	return (struct tables){ array_of(sizeof(struct row), row_clear),
				array_of(sizeof(struct row), row_clear),
				array_of(sizeof(struct row), row_clear) };
}

static void tables_deinit(struct tables *tables)
{
	g_array_unref(tables->regions);
	g_array_unref(tables->counters);
	g_array_unref(tables->values);
}

static void part_clear(void *part)
{
	tables_deinit(&((struct part *)part)->tables);
}

static void region_destroy(void *region)
{
	if (region)
		region_deinit(region);
	g_free(region);
}

struct profile *profile_create(void)
{
	struct profile *profile = g_new(struct profile, 1);

	*profile = (struct profile){
		.anchors = array_of(sizeof(struct anchor), NULL),
		.files = 1,
		.regions = g_ptr_array_new_with_free_func(region_destroy),
		.tables = tables_create(),
		.threads = array_of(sizeof(struct part), part_clear),
		.processes = array_of(sizeof(struct part), part_clear),
		.tree = array_of(sizeof(struct node), NULL),
		.notes = array_of(sizeof(struct note), NULL),
		.strings = g_string_chunk_new(4096),
	};
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	g_array_unref(profile->anchors);
	g_ptr_array_unref(profile->regions);
	tables_deinit(&profile->tables);
	g_array_unref(profile->threads);
	g_array_unref(profile->processes);
	g_array_unref(profile->tree);
	g_array_unref(profile->notes);
	g_string_chunk_free(profile->strings);
	g_free(profile);
}

char *profile_string(struct profile *profile, const char *text)
{
	return text ? g_string_chunk_insert_const(profile->strings, text) : NULL;
}

void profile_set_run(struct profile *profile, const struct run *run)
{
	profile->run = *run;
	profile->run.host = profile_string(profile, run->host);
	profile->run.target = profile_string(profile, run->target);
}

void profile_set_region(struct profile *profile, uint32_t id, const struct region *region)
{
	struct region copy;

	region_copy(&copy, region);
	if (id >= profile->regions->len)
		g_ptr_array_set_size(profile->regions, (int)id + 1);
	if (!profile->regions->pdata[id])
		profile->regions->pdata[id] = g_new0(struct region, 1);
	region_deinit(profile->regions->pdata[id]);
	*(struct region *)profile->regions->pdata[id] = copy;
}

void profile_add_note(struct profile *profile, const struct note *note)
{
	struct note copy = *note;

	if (profile->notes->len >= MAX_NOTES) {
		profile->limits |= LIMIT_NOTES;
		return;
	}
	copy.name = profile_string(profile, note->name);
	copy.module = profile_string(profile, note->module);
	copy.text = profile_string(profile, note->text);
	g_array_append_val(profile->notes, copy);
}

struct part *profile_add_part(struct profile *profile, GArray *parts, const struct part *names)
{
	struct part part = *names;

	part.name = profile_string(profile, names->name);
	part.process_name = profile_string(profile, names->process_name);
	part.host = profile_string(profile, names->host);
	part.tables = tables_create();
	g_array_append_val(parts, part);
	return &g_array_index(parts, struct part, parts->len - 1);
}

static GArray *rows_for(const struct tables *tables, const struct region *region)
{
	if (region->kind == REGION_COUNTER)
		return tables->counters;
	return region->kind == REGION_VALUE ? tables->values : tables->regions;
}

struct row *profile_add_row(struct profile *profile, struct tables *tables, uint32_t region_id)
{
	const struct region *region = profile_region(profile, region_id);
	struct row row = { .region = region, .region_id = region_id, .coverage = 1 };
	GArray *rows = rows_for(tables, region);

	g_array_append_val(rows, row);
	return row_at(rows, rows->len - 1);
}

struct row *profile_find_row(struct profile *profile, struct tables *tables, struct id_map *index,
			     uint32_t region_id)
{
	GArray *rows = rows_for(tables, profile_region(profile, region_id));
	uint32_t *place = id_map_slot(index, region_id);

	if (!*place) {
		profile_add_row(profile, tables, region_id);
		*place = rows->len;
	}
	return row_at(rows, *place - 1);
}

const struct row *tables_row(const struct tables *tables, size_t index)
{
	const GArray *lists[] = { tables->regions, tables->counters, tables->values };

	for (size_t i = 0; i < G_N_ELEMENTS(lists); index -= lists[i++]->len) {
		if (index < lists[i]->len)
			return row_at(lists[i], index);
	}
	return NULL;
}

size_t profile_count_notes(const struct profile *profile, enum note_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < profile->notes->len; i++)
		count += g_array_index(profile->notes, struct note, i).kind == kind;
	return count;
}

void profile_sum_tree(struct profile *profile)
{
	struct node *nodes = (struct node *)profile->tree->data;

	for (size_t i = 0; i < profile->tree->len; i++) {
		nodes[i].inclusive_ns = nodes[i].exclusive_ns;
		nodes[i].net_inclusive_ns = nodes[i].net_exclusive_ns;
		nodes[i].estimated_inclusive_ns = nodes[i].estimated_exclusive_ns;
	}
	for (size_t i = profile->tree->len; i-- > 0;) {
		if (nodes[i].parent == NO_NODE)
			continue;
		struct node *parent = &nodes[nodes[i].parent];

		parent->inclusive_ns += nodes[i].inclusive_ns;
		parent->net_inclusive_ns += nodes[i].net_inclusive_ns;
		parent->estimated_inclusive_ns += nodes[i].estimated_inclusive_ns;
	}
}

static void visit_tables(const struct tables *tables, void (*visit)(GArray *rows, void *data),
			 void *data)
{
	visit(tables->regions, data);
	visit(tables->counters, data);
	visit(tables->values, data);
}

void profile_each_table(struct profile *profile, void (*visit)(GArray *rows, void *data),
			void *data)
{
	visit_tables(&profile->tables, visit, data);
	for (size_t i = 0; i < profile->threads->len; i++)
		visit_tables(&g_array_index(profile->threads, struct part, i).tables, visit, data);
	for (size_t i = 0; i < profile->processes->len; i++)
		visit_tables(&g_array_index(profile->processes, struct part, i).tables, visit,
			     data);
}

static void forget_cpu_time(GArray *rows, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < rows->len; i++)
		row_at(rows, i)->tally.exclusive.blocked_ns = 0;
}

void profile_drop_cpu_time(struct profile *profile)
{
	profile->run.cpu_time = false;
	profile_each_table(profile, forget_cpu_time, NULL);
}

void row_derive(struct row *row)
{
	const struct tally *tally = &row->tally;

	row->net_inclusive_ns = times_net(tally->inclusive);
	row->net_exclusive_ns = MIN(times_net(tally->exclusive), row->net_inclusive_ns);
	row->p50_ns = tally_quantile(tally, 0.5);
	row->p90_ns = tally_quantile(tally, 0.9);
	row->p99_ns = tally_quantile(tally, 0.99);
	row->estimated_calls = tally->calls;
	row->estimated_inclusive_ns = row->net_inclusive_ns;
	row->estimated_exclusive_ns = row->net_exclusive_ns;
}

bool row_is_mostly_probe_cost(const struct row *row)
{
	return row->tally.exclusive.cost_ns > row->tally.exclusive.wall_ns / 2;
}

uint64_t row_weight(const struct row *row)
{
	uint64_t blocked_ns = row->tally.exclusive.blocked_ns;

	if (row_is_sampled(row) && row->net_exclusive_ns)
		blocked_ns = whole((long double)blocked_ns * row->estimated_exclusive_ns /
				   row->net_exclusive_ns);
	return less(row->estimated_exclusive_ns, blocked_ns);
}

int64_t row_amount(const struct row *row)
{
	bool timed = row->region->kind <= REGION_SPAN && !row->region->counted_only;

	return (int64_t)MIN(timed ? row->tally.inclusive.wall_ns : row->tally.calls, INT64_MAX);
}

char *region_label(const struct region *region)
{
	return region->key ? g_strdup_printf("%s [%s]", region->name, region->key)
			   : g_strdup(region->name);
}

const char *const sort_key_names[SORT_KEYS] = { "exclusive", "inclusive", "calls", "mean",
						"p99",	     "max",	  "name" };

bool parse_sort_key(const char *text, enum sort_key *key, GError **error)
{
	for (size_t i = 0; i < SORT_KEYS; i++) {
		if (g_ascii_strcasecmp(text, sort_key_names[i]) == 0) {
			*key = (enum sort_key)i;
			return true;
		}
	}
	return fail(error, ERROR_USAGE,
		    "cannot sort by '%s'; use exclusive, inclusive, calls, mean, p99, max or name",
		    text);
}

static uint64_t sort_value(const struct row *row, enum sort_key key)
{
	switch (key) {
	case SORT_EXCLUSIVE:
		return row_weight(row);
	case SORT_INCLUSIVE:
		return row->estimated_inclusive_ns;
	case SORT_CALLS:
		return row->estimated_calls;
	case SORT_MEAN:
		return tally_mean(&row->tally);
	case SORT_P99:
		return row->p99_ns;
	case SORT_MAX:
		return row->tally.max_ns;
	default:
		return 0;
	}
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct row *a = left, *b = right;
	enum sort_key key = a->region->kind <= REGION_SPAN ? *(enum sort_key *)data : SORT_NAME;
	uint64_t first = sort_value(a, key), second = sort_value(b, key);

	if (first == second && key != SORT_NAME) {
		first = a->estimated_calls;
		second = b->estimated_calls;
	}
	if (first != second)
		return first > second ? -1 : 1;
	int order = strcmp(a->region->name, b->region->name);

	if (!order)
		order = g_strcmp0(a->region->key, b->region->key);
	return order ? order : (a->region_id > b->region_id) - (a->region_id < b->region_id);
}

static void sort_rows(GArray *rows, void *key)
{
	g_array_sort_with_data(rows, compare_rows, key);
}

void profile_sort(struct profile *profile, enum sort_key key)
{
	profile_each_table(profile, sort_rows, &key);
}
