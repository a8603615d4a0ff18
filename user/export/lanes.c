#include "export/lanes.h"

#include <string.h>

#include "model/text.h"

static void lane_destroy(void *data)
{
	struct lane *lane = data;

	g_free(lane->thread_name);
	g_free(lane->process_name);
	g_free(lane->host);
	if (!lane->number)
		g_queue_free(lane->spare);
	g_free(lane);
}

/* The lanes of one thread. */
struct road {
	struct lane *first;
	uint32_t count;
};

void lanes_init(struct lanes *lanes)
{
	*lanes = (struct lanes){
		.all = g_ptr_array_new_with_free_func(lane_destroy),
		.by_stack = g_hash_table_new(NULL, NULL),
		.by_thread = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
}

void lanes_deinit(struct lanes *lanes)
{
	g_hash_table_unref(lanes->by_stack);
	g_hash_table_unref(lanes->by_thread);
	g_ptr_array_unref(lanes->all);
}

void lanes_begin_run(struct lanes *lanes, const struct export_run *run)
{
	g_hash_table_remove_all(lanes->by_stack);
	g_hash_table_remove_all(lanes->by_thread);
	lanes->latest = NULL;
	lanes->run = *run;
	lanes->runs++;
}

static void name_lane(struct lane *lane, const struct thread_info *thread)
{
	g_free(lane->thread_name);
	g_free(lane->process_name);
	lane->thread_name = g_strdup(thread->name);
	lane->process_name = g_strdup(thread->process_name);
}

static struct lane *add_lane(struct lanes *lanes, struct road *road,
			     const struct thread_info *thread)
{
	struct lane *lane = g_new(struct lane, 1);

	*lane = (struct lane){
		.index = lanes->all->len,
		.run = lanes->runs,
		.number = road->count++,
		.pid = thread->pid,
		.tid = thread->tid,
		.host = g_strdup(lanes->run.host),
		.spare = road->first ? road->first->spare : g_queue_new(),
	};
	name_lane(lane, thread);
	g_ptr_array_add(lanes->all, lane);
	return lane;
}

/* A lane of the root's thread that has been empty since the root began. */
static struct lane *free_lane(struct lanes *lanes, const struct call *root)
{
	void *key = GSIZE_TO_POINTER((uint64_t)(uint32_t)root->thread->pid << 32 |
				     (uint32_t)root->thread->tid);
	struct road *road = g_hash_table_lookup(lanes->by_thread, key);
	struct lane *lane;

	if (!road) {
		road = g_new0(struct road, 1);
		road->first = add_lane(lanes, road, root->thread);
		g_hash_table_insert(lanes->by_thread, key, road);
	}
	if (root->stack_id && !road->first->held && road->first->free_from_ns <= root->begin_ns)
		return road->first;
	while ((lane = g_queue_peek_head(road->first->spare)) &&
	       (lane->held || lane->free_from_ns <= root->begin_ns)) {
		g_queue_pop_head(road->first->spare);
		lane->queued = false;
		if (!lane->held)
			return lane;
	}
	return add_lane(lanes, road, root->thread);
}

/* A stack holds its lane from its first call to the end of its root, and then prefers it. */
static struct lane *find_lane(struct lanes *lanes, const struct call *call)
{
	void *key = GSIZE_TO_POINTER(call->stack_id);
	struct lane *lane = key && lanes->latest && lanes->latest->stack_id == call->stack_id
				    ? lanes->latest
				    : g_hash_table_lookup(lanes->by_stack, key);

	if (lane && (lane->held || lane->tid == call->thread->tid))
		return lane;
	if (lane)
		lane->stack_id = 0;
	struct call root = *call;

	while (call_step_out(&root))
		;
	lane = free_lane(lanes, &root);
	g_hash_table_remove(lanes->by_stack, GSIZE_TO_POINTER(lane->stack_id));
	lane->stack_id = call->stack_id;
	if (key)
		g_hash_table_insert(lanes->by_stack, key, lane);
	return lane;
}

struct placed_call lanes_place(struct lanes *lanes, const struct call *call)
{
	struct lane *lane = lanes->latest = find_lane(lanes, call);
	const struct export_run *run = &lanes->run;
	uint64_t end_ns = call->ending == ENDED_UNMEASURED ? call->begin_ns : call->end_ns;

	lane->held = call->depth > 0;
	lane->free_from_ns = call->end_ns;
	if (!lane->held && lane->number && !lane->queued) {
		lane->queued = true;
		g_queue_push_tail(lane->spare, lane);
	}
	/* A thread often names itself after its first calls. */
	if (lane->tid == call->thread->tid && g_strcmp0(lane->thread_name, call->thread->name) != 0)
		name_lane(lane, call->thread);
	return (struct placed_call){
		.lane = lane,
		.begin_ns = CLAMP(call->begin_ns, run->from_ns, run->to_ns) + run->shift_ns,
		.end_ns = CLAMP(end_ns, run->from_ns, run->to_ns) + run->shift_ns,
		.clipped = call->begin_ns < run->from_ns || end_ns > run->to_ns,
	};
}

char *lane_title(const struct lane *lane)
{
	g_autofree char *name = text_printable(lane->thread_name);

	return lane->number ? g_strdup_printf("%s (%d, lane %u)", name, lane->tid, lane->number + 1)
			    : g_steal_pointer(&name);
}

char *lane_process_title(const struct lane *lane)
{
	g_autofree char *title =
		lane->host ? g_strdup_printf("%s (pid %d on %s)", lane->process_name ?: "",
					     lane->pid, lane->host)
			   : g_strdup(lane->process_name);

	return text_printable(title);
}
