/* Which stack a thread runs, and the stacks that wait in each process. */
#include "analysis/state.h"

static int compare_tracks(const void *left, const void *right, void *unused)
{
	const struct track *a = left, *b = right;

	(void)unused;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->family != b->family)
		return a->family < b->family ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

static struct track *track_create(struct builder *builder, struct space *space)
{
	struct track *track = g_new0(struct track, 1);

	track->id = ++builder->track_ids;
	track->space = space;
	track->stack.split = builder->facts->run.cpu_time;
	track->link.data = track;
	return track;
}

void track_destroy(void *data)
{
	struct track *track = data;

	stack_deinit(&track->stack);
	g_free(track);
}

void space_destroy(void *data)
{
	struct space *space = data;

	g_tree_destroy(space->tracks);
	g_free(space);
}

static void drop_space_if_unused(struct builder *builder, struct space *space)
{
	if (!space->threads && !g_tree_nnodes(space->tracks))
		g_hash_table_remove(builder->spaces, GINT_TO_POINTER(space->pid));
}

static struct track *find(const struct space *space, enum track_kind kind, uint32_t family,
			  uint64_t key)
{
	return g_tree_lookup(space->tracks,
			     &(struct track){ .kind = kind, .family = family, .key = key });
}

static void enrol(struct track *track, enum track_kind kind, uint32_t family, uint64_t key)
{
	track->kind = kind;
	track->family = family;
	track->key = key;
	g_tree_insert(track->space->tracks, track, track);
}

/* Ends the calls of an idle track, and frees it. */
static void discard(struct builder *builder, struct track *track, enum ending ending)
{
	pair_close(builder, &builder->ledger, track, ending);
	g_queue_unlink(&builder->idle, &track->link);
	g_tree_remove(track->space->tracks, track);
}

static void trim_idle(struct builder *builder)
{
	while (builder->idle.length > MAX_IDLE_STACKS) {
		struct track *oldest = g_queue_peek_head(&builder->idle);
		struct space *space = oldest->space;

		if (space->threads && oldest->stack.depth)
			builder->facts->limits |= LIMIT_STACKS;
		if (!space->threads)
			advance(builder, &oldest->stack, space->ended_ns, CPU_BLOCKED);
		discard(builder, oldest, space->threads ? ENDED_UNMEASURED : ENDED_OPEN);
		drop_space_if_unused(builder, space);
	}
}

void tracks_join(struct builder *builder, struct task *task)
{
	void *pid = GINT_TO_POINTER(task->info.pid);
	struct space *space = g_hash_table_lookup(builder->spaces, pid);

	if (!space) {
		space = g_new0(struct space, 1);
		space->pid = task->info.pid;
		space->tracks = g_tree_new_full(compare_tracks, NULL, track_destroy, NULL);
		g_hash_table_insert(builder->spaces, pid, space);
	}
	space->threads++;
	task->space = space;
	task->track = task->own = track_create(builder, space);
}

/* The process keeps its other stacks: a thread that has had no event yet may resume them. */
void tracks_leave(struct builder *builder, struct task *task, uint64_t time_ns)
{
	struct space *space = task->space;

	tracks_name(builder, task, 0, time_ns);
	advance(builder, &task->own->stack, time_ns, task->state);
	pair_close(builder, &builder->ledger, task->own, ENDED_OPEN);
	track_destroy(task->own);
	task->track = task->own = NULL;
	task->space = NULL;
	space->threads--;
	space->ended_ns = MAX(space->ended_ns, time_ns);
	drop_space_if_unused(builder, space);
}

void tracks_name(struct builder *builder, struct task *task, uint64_t name, uint64_t time_ns)
{
	struct track *old = task->track, *track = task->own;

	if (old->kind == TRACK_NAMED ? old->key == name : !name)
		return;
	if (old->runner == task) {
		if (old->stack.split)
			advance(builder, &old->stack, time_ns, task->state);
		old->runner = NULL;
	}
	if (old->kind == TRACK_NAMED && !--old->users) {
		if (old->stack.depth)
			g_queue_push_tail_link(&builder->idle, &old->link);
		else
			g_tree_remove(task->space->tracks, old);
	}
	if (name) {
		track = find(task->space, TRACK_NAMED, 0, name);
		if (!track) {
			track = track_create(builder, task->space);
			enrol(track, TRACK_NAMED, 0, name);
		} else if (!track->users) {
			g_queue_unlink(&builder->idle, &track->link);
		}
		advance(builder, &track->stack, time_ns, track_state(track));
		track->users++;
	}
	task->track = track;
	trim_idle(builder);
}

static struct track *parked_in(GTreeNode *node)
{
	struct track *track = node ? g_tree_node_key(node) : NULL;

	return track && track->kind == TRACK_PARKED ? track : NULL;
}

/* The parked tracks on either side of `position`, or NULL. */
static void neighbours(const struct space *space, uint64_t position, struct track **below,
		       struct track **above)
{
	GTreeNode *node = g_tree_upper_bound(
		space->tracks, &(struct track){ .kind = TRACK_PARKED, .key = position });

	*above = parked_in(node);
	*below = parked_in(node ? g_tree_node_previous(node) : g_tree_node_last(space->tracks));
}

static struct track *parked_near(const struct space *space, uint64_t position)
{
	struct track *below, *above;

	neighbours(space, position, &below, &above);
	int side = switch_side(position, below ? &below->key : NULL, above ? &above->key : NULL);

	return side < 0 ? below : side > 0 ? above : NULL;
}

/* Whether `position` lies between where a stack was left and its outermost call. */
static bool spans(const struct track *track, uint64_t left_at, uint64_t position)
{
	const struct stack *stack = &track->stack;
	uint32_t outermost = 0;

	while (outermost < stack->depth && stack->frames[outermost].flags & FRAME_SPAN)
		outermost++;
	return outermost < stack->depth && position <= stack->frames[outermost].position &&
	       position >= MIN(left_at, stack_top(stack)->position);
}

static struct track *unpark(struct builder *builder, struct track *track)
{
	g_queue_unlink(&builder->idle, &track->link);
	g_tree_steal(track->space->tracks, track);
	track->kind = TRACK_OWN;
	return track;
}

void tracks_switch(struct builder *builder, struct task *task, const struct event *event)
{
	struct track *old = task->own, *track, *above;

	tracks_name(builder, task, 0, event->time_ns);
	advance(builder, &old->stack, event->time_ns, task->state);
	while ((track = parked_near(task->space, event->value)))
		discard(builder, track, ENDED_UNMEASURED);
	track = parked_near(task->space, event->frame);
	bool resumed = track;

	if (!resumed && spans(old, event->value, event->frame)) {
		pair_unwind(builder, old, event->frame);
		return;
	}
	if (!resumed) {
		neighbours(task->space, event->frame, &track, &above);
		if (track && !spans(track, track->key, event->frame))
			track = NULL;
	}
	track = track ? unpark(builder, track) : track_create(builder, task->space);
	advance(builder, &track->stack, event->time_ns, CPU_BLOCKED);
	if (!resumed)
		pair_unwind(builder, track, event->frame);
	task->track = task->own = track;
	enrol(old, TRACK_PARKED, 0, event->value);
	g_queue_push_tail_link(&builder->idle, &old->link);
	trim_idle(builder);
}

void tracks_lose(struct builder *builder, struct task *task, uint64_t time_ns)
{
	g_autoptr(GPtrArray) tracks = g_ptr_array_new();

	g_ptr_array_add(tracks, task->own);
	for (GTreeNode *node = g_tree_node_first(task->space->tracks); node;
	     node = g_tree_node_next(node))
		g_ptr_array_add(tracks, g_tree_node_key(node));
	for (size_t i = 0; i < tracks->len; i++) {
		struct track *track = tracks->pdata[i];

		advance(builder, &track->stack, time_ns,
			track == task->own ? task->state : track_state(track));
		if (track == task->own || track->users)
			pair_close(builder, &builder->ledger, track, ENDED_UNMEASURED);
		else
			discard(builder, track, ENDED_UNMEASURED);
	}
}

/* A new one is idle. */
static struct track *find_or_add(struct builder *builder, struct space *space, enum track_kind kind,
				 uint32_t family, uint64_t key)
{
	struct track *track = find(space, kind, family, key);

	if (!track) {
		track = track_create(builder, space);
		enrol(track, kind, family, key);
		g_queue_push_tail_link(&builder->idle, &track->link);
	}
	return track;
}

static void swap_calls(struct track *a, struct track *b)
{
	const struct track old = *a;

	a->stack = b->stack;
	a->id = b->id;
	b->stack = old.stack;
	b->id = old.id;
}

void tracks_move(struct builder *builder, struct task *task, const struct event *event)
{
	struct track *named = find_or_add(builder, task->space, TRACK_NAMED, 0, event->value);
	struct track *other =
		event->flags == STACK_PARKED
			? find_or_add(builder, task->space, TRACK_PARKED, 0, event->frame)
			: task->own;

	if (event->kind == EVENT_LEND) {
		swap_calls(named, other);
		if (other != task->own)
			discard(builder, other, ENDED_UNMEASURED);
	} else {
		advance(builder, &named->stack, event->time_ns, track_state(named));
		if (event->flags != STACK_GONE)
			swap_calls(named, other);
		if (named->users)
			pair_close(builder, &builder->ledger, named, ENDED_UNMEASURED);
		else
			discard(builder, named, ENDED_UNMEASURED);
	}
	trim_idle(builder);
}

static struct track *keyed_track(struct builder *builder, struct task *task,
				 const struct event *event)
{
	return find_or_add(builder, task->space, TRACK_KEYED,
			   region_state(builder, event->region)->family, event->value);
}

/* Threads are not quite in order, so an end may come before its begin. An empty track keeps it. */
void tracks_keyed_begin(struct builder *builder, struct task *task, const struct event *event)
{
	struct track *track = keyed_track(builder, task, event);
	uint64_t end_ns = track->stack.now_ns;
	bool ended = !track->stack.depth && end_ns > event->time_ns;
	struct region_state *region = region_state(builder, track->family);

	pair_close(builder, &builder->ledger, track, ENDED_UNMEASURED);
	track->stack.now_ns = track->stack.clock.wall_ns = 0;
	advance(builder, &track->stack, event->time_ns, CPU_RUNNING);
	pair_span_begin(builder, task, track, event);
	if (ended) {
		region->unmatched -= region->unmatched && in_window(builder, end_ns);
		advance(builder, &track->stack, end_ns, CPU_RUNNING);
		discard(builder, track, ENDED_RETURNED);
	}
	trim_idle(builder);
}

void tracks_keyed_end(struct builder *builder, struct task *task, const struct event *event)
{
	struct track *track = keyed_track(builder, task, event);

	advance(builder, &track->stack, event->time_ns, CPU_RUNNING);
	if (track->stack.depth)
		discard(builder, track, ENDED_RETURNED);
	else
		region_state(builder, track->family)->unmatched +=
			in_window(builder, event->time_ns);
	trim_idle(builder);
}

void tracks_each(struct builder *builder, track_fn *visit, void *data)
{
	GHashTableIter spaces;
	void *value;

	for (size_t i = 0; i < builder->tasks->len; i++) {
		struct task *task = builder->tasks->pdata[i];

		if (task && task->own->stack.depth)
			visit(builder, task->own, task->state, UINT64_MAX, data);
	}
	g_hash_table_iter_init(&spaces, builder->spaces);
	while (g_hash_table_iter_next(&spaces, NULL, &value)) {
		const struct space *space = value;

		for (GTreeNode *node = g_tree_node_first(space->tracks); node;
		     node = g_tree_node_next(node)) {
			struct track *track = g_tree_node_key(node);

			if (track->stack.depth)
				visit(builder, track, track_state(track),
				      space->threads ? UINT64_MAX : space->ended_ns, data);
		}
	}
}
