/* The public region table: names around one stack of the tracer's own, and its tallies. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "analysis/timeline.h"
#include "api/boundary.h"
#include "capture/clock.h"

struct spent_table {
	struct stack stack;
	struct tally *tallies; /* by region id */
	uint32_t count, capacity;
	GPtrArray *regions;
	GHashTable *ids; /* from a region to its id */

	bool begun;
	uint64_t zero_ns; /* the caller's time of the first start, or of the last reset */
	struct anchor anchor;
	pid_t pid, tid;
	char thread_name[16];
};

static guint hash_region(const void *key)
{
	const struct region *region = key;

	return g_str_hash(region->name) * 31 + region->line;
}

static gboolean is_same_region(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return a->line == b->line && g_str_equal(a->name, b->name) && !g_strcmp0(a->file, b->file);
}

struct spent_table *spent_table_create(void)
{
	struct spent_table *table = g_new0(struct spent_table, 1);

	table->regions = g_ptr_array_new_with_free_func(g_free);
	table->ids = g_hash_table_new(hash_region, is_same_region);
	table->pid = getpid();
	table->tid = gettid();
	pthread_getname_np(pthread_self(), table->thread_name, sizeof(table->thread_name));
	return table;
}

void spent_table_free(struct spent_table *table)
{
	if (!table)
		return;
	for (uint32_t id = 0; id < table->count; id++) {
		tally_deinit(&table->tallies[id]);
		region_deinit(table->regions->pdata[id]);
	}
	g_hash_table_unref(table->ids);
	g_ptr_array_unref(table->regions);
	g_free(table->tallies);
	stack_deinit(&table->stack);
	g_free(table);
}

pid_t spent_table_thread(const struct spent_table *table)
{
	return table->tid;
}

uint32_t spent_table_region(struct spent_table *table, const char *name, const char *file,
			    uint32_t line)
{
	const struct region wanted = {
		.name = (char *)name, .file = (char *)file, .line = line, .kind = REGION_SPAN
	};
	void *id;

	if (g_hash_table_lookup_extended(table->ids, &wanted, NULL, &id))
		return GPOINTER_TO_UINT(id);
	struct region *region = g_new(struct region, 1);

	region_copy(region, &wanted);
	g_ptr_array_add(table->regions, region);
	g_hash_table_insert(table->ids, region, GUINT_TO_POINTER(table->count));
	if (table->count == table->capacity) {
		table->capacity = MAX(table->capacity * 2, 8);
		table->tallies = g_renew(struct tally, table->tallies, table->capacity);
	}
	table->tallies[table->count] = (struct tally){ 0 };
	return table->count++;
}

const char *spent_table_name(const struct spent_table *table, uint32_t region)
{
	return region < table->count ? ((struct region *)table->regions->pdata[region])->name
				     : NULL;
}

static struct anchor anchor_now(void)
{
	return clock_anchor(clock_monotonic());
}

static void begin(struct spent_table *table, uint64_t now_ns)
{
	stack_set_time(&table->stack, now_ns);
	table->begun = true;
	table->zero_ns = table->stack.now_ns;
	table->anchor = anchor_now();
}

__attribute__((cold, noinline)) static bool refuse_unknown(uint32_t region,
							   struct spent_error **error)
{
	return boundary_refuse(error, SPENT_ERROR_USAGE, "the table has no region %u", region);
}

__attribute__((cold, noinline)) static bool
refuse_stop(const struct spent_table *table, const char *name, struct spent_error **error)
{
	const struct frame *top = stack_top(&table->stack);

	if (!top)
		return boundary_refuse(error, SPENT_ERROR_USAGE,
				       "cannot stop '%s': no region is running", name);
	return boundary_refuse(error, SPENT_ERROR_USAGE,
			       "cannot stop '%s': the innermost running region is '%s' (id %u)",
			       name, spent_table_name(table, top->region), top->region);
}

static inline __attribute__((always_inline)) bool start(struct spent_table *table, uint32_t region,
							uint64_t now_ns)
{
	stack_set_time(&table->stack, now_ns);
	stack_push(&table->stack, table->tallies, region, region, 0);
	return true;
}

static inline __attribute__((always_inline)) bool stop(struct spent_table *table)
{
	stack_pop_plain(&table->stack, table->tallies);
	return true;
}

/* With all that may call out in these two, the usual start and stop save no registers. */
__attribute__((noinline)) static bool stop_slowly(struct spent_table *table)
{
	return stop(table);
}

__attribute__((noinline)) static bool start_slowly(struct spent_table *table, uint32_t region,
						   uint64_t now_ns, struct spent_error **error)
{
	if (region >= table->count)
		return refuse_unknown(region, error);
	if (table->stack.depth == MAX_DEPTH)
		return boundary_refuse(error, SPENT_ERROR_LIMIT,
				       "%d calls are running already; a stop may be missing",
				       MAX_DEPTH);
	if (!table->begun)
		begin(table, now_ns);
	return start(table, region, now_ns);
}

bool spent_table_start(struct spent_table *table, uint32_t region, uint64_t now_ns,
		       struct spent_error **error)
{
	/* A stack is ready only for a region that has been started before. */
	if (G_UNLIKELY(!stack_is_ready(&table->stack, region) || table->stack.depth == MAX_DEPTH))
		return start_slowly(table, region, now_ns, error);
	return start(table, region, now_ns);
}

__attribute__((cold, noinline)) static bool
refuse_stop_of(const struct spent_table *table, uint32_t region, struct spent_error **error)
{
	return region < table->count ? refuse_stop(table, spent_table_name(table, region), error)
				     : refuse_unknown(region, error);
}

bool spent_table_stop(struct spent_table *table, uint32_t region, uint64_t now_ns,
		      struct spent_error **error)
{
	struct stack *stack = &table->stack;

	if (G_UNLIKELY(!stack->depth || stack->frames[stack->depth - 1].region != region))
		return refuse_stop_of(table, region, error);
	stack_set_time(stack, now_ns);

	const struct frame *top = &stack->frames[stack->depth - 1];

	if (G_UNLIKELY(!histogram_covers(&table->tallies[top->tally].histogram,
					 stack->now_ns - top->begin_ns)))
		return stop_slowly(table);
	return stop(table);
}

bool spent_table_stop_named(struct spent_table *table, const char *name, uint64_t now_ns,
			    struct spent_error **error)
{
	const struct frame *top = stack_top(&table->stack);

	if (!top || g_strcmp0(spent_table_name(table, top->region), name) != 0)
		return refuse_stop(table, name, error);
	return spent_table_stop(table, top->region, now_ns, error);
}

void spent_table_reset(struct spent_table *table, uint64_t now_ns)
{
	begin(table, now_ns);
	for (uint32_t id = 0; id < table->count; id++)
		tally_deinit(&table->tallies[id]);
	stack_restart(&table->stack);
}

uint64_t spent_table_inclusive(const struct spent_table *table, uint32_t region)
{
	return region < table->count ? table->tallies[region].inclusive.wall_ns : 0;
}

uint64_t spent_table_exclusive(const struct spent_table *table, uint32_t region)
{
	return region < table->count ? table->tallies[region].exclusive.wall_ns : 0;
}

uint64_t spent_table_last(const struct spent_table *table, uint32_t region)
{
	return region < table->count ? table->tallies[region].last_ns : 0;
}

uint64_t spent_table_elapsed(const struct spent_table *table, uint32_t region, uint64_t now_ns)
{
	const struct stack *stack = &table->stack;
	uint64_t running_ns = 0, counted_ns = 0;

	/* The outermost call spans the others, and stopped calls within it are counted already. */
	for (uint32_t depth = id_map_get(&stack->innermost, region); depth;) {
		const struct frame *frame = &stack->frames[depth - 1];

		running_ns = MAX(now_ns, stack->now_ns) - frame->begin.wall_ns;
		counted_ns += frame->nested.wall_ns;
		depth = frame->outer;
	}
	return spent_table_inclusive(table, region) + running_ns - counted_ns;
}

/* Ending a call as open adds no duration, so the copies can share the histograms. */
static struct tally *tallies_at(const struct spent_table *table, uint64_t now_ns)
{
	struct tally *tallies = g_memdup2(table->tallies, table->count * sizeof(struct tally));
	struct stack stack;

	stack_copy(&stack, &table->stack);
	stack_set_time(&stack, now_ns);
	while (stack.depth)
		stack_pop(&stack, tallies, ENDED_OPEN);
	stack_deinit(&stack);
	return tallies;
}

static void add_rows(struct profile *profile, struct tables *tables,
		     const struct spent_table *table, const struct tally *tallies)
{
	for (uint32_t id = 0; id < table->count; id++) {
		if (tally_is_empty(&tallies[id]))
			continue;
		struct row *row = profile_add_row(profile, tables, id);

		tally_merge(&row->tally, &tallies[id]);
		row->tally.max_at_ns = less(row->tally.max_at_ns, table->zero_ns);
		row->tally.last_at_ns = less(row->tally.last_at_ns, table->zero_ns);
		row_derive(row);
		moments_add(&row->thread_spread, row_amount(row));
	}
}

struct spent_profile *spent_table_profile(const struct spent_table *table, uint64_t now_ns)
{
	g_autofree struct tally *tallies = tallies_at(table, now_ns);
	g_autofree char *target = g_strdup_printf("%s (tid %d)", table->thread_name, table->tid);
	const struct run run = { .anchor = table->begun ? table->anchor : anchor_now(),
				 .host = g_get_host_name(),
				 .target = target };
	const struct part thread = { .pid = table->pid,
				     .tid = table->tid,
				     .name = (char *)table->thread_name,
				     .process_name = program_invocation_short_name };
	struct profile *profile = profile_create();

	profile_set_run(profile, &run);
	timeline_add(profile->anchors, &run.anchor);
	profile->to_ns = table->begun ? MAX(now_ns, table->stack.now_ns) - table->zero_ns : 0;
	profile->progress = (struct progress){ .time_ns = profile->to_ns, .final = true };
	for (uint32_t id = 0; id < table->count; id++) {
		profile_set_region(profile, id, table->regions->pdata[id]);
		profile->progress.recorded += tallies[id].calls + tallies[id].ended;
	}
	add_rows(profile, &profile->tables, table, tallies);
	add_rows(profile, &profile_add_part(profile, profile->threads, &thread)->tables, table,
		 tallies);
	profile_sort(profile, SORT_EXCLUSIVE);
	return boundary_profile(profile);
}

bool spent_table_print(const struct spent_table *table, uint64_t now_ns, FILE *out,
		       struct spent_error **error)
{
	struct spent_profile *profile = spent_table_profile(table, now_ns);
	bool printed = spent_profile_print(profile, out, error);

	spent_profile_free(profile);
	return printed;
}
