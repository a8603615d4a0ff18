/* Threads and their tallies. Ended threads are kept up to a limit, then summed per process. */
#include "analysis/state.h"

/* Processes past this many share one sum, whose pid is 0. */
#define MAX_FOLDS 1024

static void set_names(struct task *task, const char *name, const char *process_name)
{
	g_free((char *)task->info.name);
	g_free((char *)task->info.process_name);
	task->info.name = g_strdup(name);
	task->info.process_name = g_strdup(process_name);
}

void task_destroy(void *data)
{
	struct task *task = data;

	if (!task)
		return;
	if (task->own)
		track_destroy(task->own);
	set_names(task, NULL, NULL);
	id_map_deinit(&task->tallies);
	g_free(task);
}

void task_define(struct builder *builder, uint32_t id, const struct thread_info *info)
{
	const struct builder_options *options = &builder->options;

	if (id >= builder->tasks->len)
		g_ptr_array_set_size(builder->tasks, (int)id + 1);
	struct task *task = builder->tasks->pdata[id];

	if (!task) {
		task = builder->tasks->pdata[id] = g_new0(struct task, 1);
		task->info.pid = info->pid;
		tracks_join(builder, task);
	}
	task->info.tid = info->tid;
	set_names(task, info->name ? info->name : "", info->process_name ? info->process_name : "");
	task->wanted |=
		!options->wants_thread || options->wants_thread(options->filter_data, &task->info);
}

uint32_t ledger_add_tally(struct builder *builder)
{
	GArray *spare = builder->free_tallies;
	uint32_t tally;

	if (spare->len) {
		tally = g_array_index(spare, uint32_t, spare->len - 1);
		g_array_set_size(spare, spare->len - 1);
	} else {
		if (builder->tally_count == builder->tally_capacity) {
			builder->tally_capacity *= 2;
			builder->ledger.tallies = g_renew(struct tally, builder->ledger.tallies,
							  builder->tally_capacity);
		}
		tally = builder->tally_count++;
		builder->ledger.tallies[tally] = (struct tally){ 0 };
	}
	return tally;
}

void ledger_release_tally(struct builder *builder, uint32_t tally)
{
	tally_deinit(&builder->ledger.tallies[tally]);
	g_array_append_val(builder->free_tallies, tally);
}

uint32_t task_add_tally(struct builder *builder, struct task *task, uint32_t region)
{
	return *id_map_slot(&task->tallies, region) = ledger_add_tally(builder);
}

static void release_tallies(struct builder *builder, const struct task *task)
{
	id_map_each(entry, &task->tallies)
	{
		ledger_release_tally(builder, entry->value);
	}
}

static struct task *fold_of(struct builder *builder, const struct task *task)
{
	int32_t pid = task->info.pid;

	if (!g_hash_table_contains(builder->folds, GINT_TO_POINTER(pid)) &&
	    (g_hash_table_size(builder->folds) >= MAX_FOLDS ||
	     builder->folded_rows >= MAX_ENDED_ROWS))
		pid = 0;
	struct task *sum = g_hash_table_lookup(builder->folds, GINT_TO_POINTER(pid));

	if (!sum) {
		sum = g_new0(struct task, 1);
		sum->info.pid = pid;
		set_names(sum, "(ended threads)",
			  pid ? task->info.process_name : "(ended processes)");
		g_hash_table_insert(builder->folds, GINT_TO_POINTER(pid), sum);
	}
	return sum;
}

static void fold(struct builder *builder, struct task *task)
{
	struct task *sum = fold_of(builder, task);

	builder->folded_rows -= sum->tallies.count;
	id_map_each(entry, &task->tallies)
	{
		uint32_t to = task_tally(builder, sum, (uint32_t)entry->tag - 1);

		tally_merge(&builder->ledger.tallies[to], &builder->ledger.tallies[entry->value]);
	}
	builder->folded_rows += sum->tallies.count;
	builder->ended_rows -= task->tallies.count;
	builder->facts->limits |= LIMIT_THREADS;
	sum->folded++;
	release_tallies(builder, task);
	task_destroy(task);
}

static bool keeps_too_much(const struct builder *builder)
{
	return builder->ended.length > MAX_ENDED_THREADS ||
	       (builder->ended_rows > MAX_ENDED_ROWS && builder->ended.length > 1);
}

void task_end(struct builder *builder, uint32_t id, uint64_t time_ns)
{
	struct task *task = g_steal_pointer(&builder->tasks->pdata[id]);

	tracks_leave(builder, task, time_ns);
	if (!task->tallies.count && !task->open_calls) {
		task_destroy(task);
		return;
	}
	g_queue_push_tail(&builder->ended, task);
	builder->ended_rows += task->tallies.count;
	/* A thread whose calls go on in a fiber must wait, so a few tries are made for each end. */
	for (int tries = 0; tries < 4 && keeps_too_much(builder); tries++) {
		task = g_queue_pop_head(&builder->ended);
		if (task->open_calls)
			g_queue_push_tail(&builder->ended, task);
		else
			fold(builder, task);
	}
}

static void add_fold(void *pid, void *task, void *list)
{
	(void)pid;
	g_ptr_array_add(list, task);
}

GPtrArray *tasks_list(const struct builder *builder)
{
	GPtrArray *list = g_ptr_array_new();

	g_hash_table_foreach(builder->folds, add_fold, list);
	for (const GList *link = builder->ended.head; link; link = link->next)
		g_ptr_array_add(list, link->data);
	for (size_t i = 0; i < builder->tasks->len; i++) {
		if (builder->tasks->pdata[i])
			g_ptr_array_add(list, builder->tasks->pdata[i]);
	}
	return list;
}

static gboolean drop_fold(void *pid, void *task, void *builder)
{
	(void)pid;
	release_tallies(builder, task);
	return TRUE;
}

void tasks_drop_ended(struct builder *builder)
{
	g_hash_table_foreach_remove(builder->folds, drop_fold, builder);
	builder->folded_rows = 0;
	for (size_t left = builder->ended.length; left > 0; left--) {
		struct task *task = g_queue_pop_head(&builder->ended);

		if (task->open_calls) {
			g_queue_push_tail(&builder->ended, task);
			continue;
		}
		builder->ended_rows -= task->tallies.count;
		release_tallies(builder, task);
		task_destroy(task);
	}
}
