/*
 * The call paths, and the calls whose place among them is in doubt.
 *
 * A blind call may have ended already, so what seems to run inside it may only follow it. While it
 * is open it stands on a path of its own, a stand-in, under which such calls gather. If it proves
 * to have been alive, they move under its real path; if not, under its caller's. Calls that count
 * only for being within it have their tallies held back until then. A run's scope is given the
 * benefit of the doubt, since the run could not be asked again without it.
 */
#include "analysis/state.h"

/* Each level moves a call once more. Deeper blind calls are taken to be alive. */
#define MAX_NESTED_DOUBTS 16
#define MAX_TAIL_CALLERS 16

struct held_tally {
	struct task *task;
	uint32_t region, tally;
};

/* What a path knows beyond its totals. All zero is a path that is not in doubt. */
struct branch {
	uint32_t stand_in; /* the nearest, which may be the path itself */
	uint32_t missing;  /* FRAME_WITHIN, if its calls have that only from blind ones */
	uint32_t nesting;
	bool listed;
	GArray *held;	/* of the calls that it made */
	uint32_t spare; /* the first unused stand-in for it; of one of those, the next */

	/* Of a stand-in. */
	uint32_t fallback;
	GArray *visited; /* the paths under it that are `listed`, parents first */

	/* While a doubt is settled: where its totals go, and the bits of FRAME_INSIDE there. */
	uint32_t to, inside;
};

static struct branch *branch_of(const struct builder *builder, uint32_t path)
{
	if (path >= builder->branches->len)
		g_array_set_size(builder->branches, builder->path_count);
	return &g_array_index(builder->branches, struct branch, path);
}

static void clear_branch(void *data)
{
	struct branch *branch = data;

	g_clear_pointer(&branch->held, g_array_unref);
	g_clear_pointer(&branch->visited, g_array_unref);
}

GArray *tree_create_branches(void)
{
	GArray *branches = g_array_new(FALSE, TRUE, sizeof(struct branch));

	g_array_set_clear_func(branches, clear_branch);
	return branches;
}

static uint32_t append_path(struct builder *builder, uint32_t parent, uint32_t region)
{
	if (builder->path_count == builder->path_capacity) {
		builder->path_capacity *= 2;
		builder->ledger.paths =
			g_renew(struct path, builder->ledger.paths, builder->path_capacity);
	}
	builder->ledger.paths[builder->path_count] =
		(struct path){ .parent = parent, .region = region };
	return builder->path_count++;
}

uint32_t tree_add_path(struct builder *builder, uint32_t parent, uint32_t region)
{
	if (builder->path_count > MAX_TREE_NODES && parent != DISCARD) {
		builder->facts->limits |= LIMIT_TREE;
		return parent;
	}
	uint32_t path = append_path(builder, parent, region);

	*id_map_slot(&builder->path_ids, id_pair(parent, region)) = path;
	return path;
}

static uint32_t missing_under(const struct builder *builder, uint32_t parent, uint32_t region)
{
	return branch_of(builder, parent)->missing & ~region_state(builder, region)->inside;
}

uint32_t tree_visit_doubted(struct builder *builder, uint32_t parent, uint32_t region,
			    bool new_call)
{
	uint32_t path = tree_visit(builder, parent, region, new_call);
	struct branch *branch = branch_of(builder, path);
	const struct branch *above = branch_of(builder, parent);

	if (path == parent || !above->stand_in || branch->listed)
		return path;
	branch->stand_in = above->stand_in;
	branch->nesting = above->nesting;
	branch->missing = missing_under(builder, parent, region);
	branch->listed = true;
	g_array_append_val(branch_of(builder, branch->stand_in)->visited, path);
	return path;
}

uint32_t tree_tally_under(struct builder *builder, uint32_t parent, struct task *task,
			  uint32_t region)
{
	uint32_t tally = task_tally(builder, task, region);
	struct branch *branch = branch_of(builder, parent);

	if (!missing_under(builder, parent, region))
		return tally;
	if (!branch->held)
		branch->held = g_array_new(FALSE, FALSE, sizeof(struct held_tally));
	for (size_t i = 0; i < branch->held->len; i++) {
		const struct held_tally *held = &g_array_index(branch->held, struct held_tally, i);

		if (held->region == region && held->task == task)
			return held->tally;
	}
	struct held_tally held = { task, region, ledger_add_tally(builder) };

	task->open_calls++;
	builder->withheld++;
	g_array_append_val(branch->held, held);
	return held.tally;
}

/* DISCARD if there is no room for one. */
static uint32_t take_stand_in(struct builder *builder, uint32_t real)
{
	uint32_t path = branch_of(builder, real)->spare;

	if (path) {
		branch_of(builder, real)->spare = branch_of(builder, path)->spare;
	} else if (builder->path_count <= MAX_TREE_NODES) {
		path = append_path(builder, real, builder->ledger.paths[real].region);
		branch_of(builder, path)->visited = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	}
	return path;
}

/* Tail callers end with their callee, so they are no surer than it is. */
static const struct frame *true_caller(const struct stack *stack, const struct frame *frame)
{
	const struct frame *caller = frame;

	while (caller > stack->frames) {
		if ((--caller)->position != frame->position || frame - caller > MAX_TAIL_CALLERS)
			return caller;
	}
	return NULL;
}

static void doubt(struct builder *builder, const struct stack *stack, struct frame *frame)
{
	const struct frame *caller = true_caller(stack, frame);
	uint32_t nesting = branch_of(builder, frame->node)->nesting + 1;
	uint32_t path = nesting > MAX_NESTED_DOUBTS ? DISCARD : take_stand_in(builder, frame->node);

	if (path == DISCARD)
		return;
	struct branch *branch = branch_of(builder, path);

	branch->stand_in = path;
	branch->nesting = nesting;
	branch->fallback = caller ? caller->node : DISCARD;
	branch->missing = branch->fallback != DISCARD
				  ? branch_of(builder, branch->fallback)->missing
				  : FRAME_WITHIN & ~(caller ? caller->flags : 0);
	frame->node = path;
	frame->flags |= FRAME_STANDS_IN;
}

static void mark_doubted(const struct builder *builder, struct frame *frame)
{
	frame->flags &= ~FRAME_DOUBTED;
	frame->flags |= branch_of(builder, frame->node)->stand_in ? FRAME_DOUBTED : 0;
}

void tree_place_doubted(struct builder *builder, struct stack *stack, uint32_t parent,
			bool new_call)
{
	struct frame *frame = stack_top(stack);

	frame->node = tree_visit_doubted(builder, parent, frame->region, new_call);
	if (frame->flags & FRAME_BLIND && frame->node != parent)
		doubt(builder, stack, frame);
	mark_doubted(builder, frame);
}

static void add_totals(struct path *to, const struct path *from)
{
	to->calls += from->calls;
	to->unmeasured += from->unmeasured;
	to->wall_ns += from->wall_ns;
	to->cost_ns += from->cost_ns;
}

static void move_totals(struct builder *builder, uint32_t to, uint32_t from)
{
	add_totals(&builder->ledger.paths[to], &builder->ledger.paths[from]);
	path_empty(&builder->ledger.paths[from]);
}

/* A span can outlast the blind call that it began in. */
static void redirect_lifted(struct builder *builder, uint32_t from, uint32_t to)
{
	for (size_t i = 0; i < builder->lifted->len; i++) {
		struct frame *frame = &g_array_index(builder->lifted, struct frame, i);

		if (frame->tally != from)
			continue;
		frame->tally = to;
		if (to == DISCARD)
			frame->flags &= ~FRAME_INSIDE;
	}
}

static void release_held(struct builder *builder, uint32_t path)
{
	g_autoptr(GArray) all = g_steal_pointer(&branch_of(builder, path)->held);
	const struct branch branch = *branch_of(builder, path);

	for (size_t i = 0; all && i < all->len; i++) {
		const struct held_tally *held = &g_array_index(all, struct held_tally, i);
		uint32_t inside = branch.inside | region_state(builder, held->region)->inside;
		uint32_t to = inside == FRAME_INSIDE ? tree_tally_under(builder, branch.to,
									held->task, held->region)
						     : DISCARD;

		tally_merge(&builder->ledger.tallies[to], &builder->ledger.tallies[held->tally]);
		redirect_lifted(builder, held->tally, to);
		ledger_release_tally(builder, held->tally);
		held->task->open_calls--;
		builder->withheld -= to != DISCARD;
	}
}

static void graft(struct builder *builder, uint32_t path)
{
	uint32_t region = builder->ledger.paths[path].region;
	const struct branch above = *branch_of(builder, builder->ledger.paths[path].parent);
	uint32_t inside = above.inside | region_state(builder, region)->inside;
	uint32_t to = inside == FRAME_INSIDE ? tree_visit_doubted(builder, above.to, region, false)
					     : DISCARD;
	struct branch *branch = branch_of(builder, path);

	branch->to = to;
	branch->inside = inside;
	branch->listed = false;
	/* In a full tree, the caller gets the time but not the calls. */
	if (to == above.to)
		builder->ledger.paths[path].calls = builder->ledger.paths[path].unmeasured = 0;
	move_totals(builder, to, path);
	release_held(builder, path);
}

void tree_settle(struct builder *builder, struct frame *frame, bool alive)
{
	uint32_t stand_in = frame->node, real = builder->ledger.paths[stand_in].parent;
	struct branch *branch = branch_of(builder, stand_in);
	GArray *visited = branch->visited;

	branch->to = alive ? real : branch->fallback;
	branch->inside = branch->to != DISCARD ? FRAME_INSIDE : FRAME_INSIDE & ~branch->missing;
	branch->spare = branch_of(builder, real)->spare;
	branch_of(builder, real)->spare = stand_in;
	move_totals(builder, real, stand_in);
	release_held(builder, stand_in);
	for (size_t i = 0; i < visited->len; i++)
		graft(builder, g_array_index(visited, uint32_t, i));
	g_array_set_size(visited, 0);
	frame->node = real;
	frame->flags &= ~FRAME_STANDS_IN;
	mark_doubted(builder, frame);
}

uint32_t tree_fold(const struct builder *builder, struct path *paths)
{
	if (!builder->branches->len)
		return builder->path_count;
	/* For each path, the one that its children go under. That never has a greater index. */
	g_autofree uint32_t *under = g_new0(uint32_t, builder->path_count);
	struct id_map ids = { 0 };
	uint32_t count = DISCARD + 1;

	for (uint32_t i = DISCARD + 1; i < builder->path_count; i++) {
		const struct branch *branch = branch_of(builder, i);
		const struct path path = paths[i];
		uint32_t parent = under[path.parent];

		if (branch->stand_in == i) {
			add_totals(&paths[parent], &path);
			under[i] = under[branch->fallback];
		} else if (!branch->missing) {
			uint32_t *id = id_map_slot(&ids, id_pair(parent, path.region));

			if (!*id) {
				*id = count++;
				paths[*id] =
					(struct path){ .parent = parent, .region = path.region };
			}
			under[i] = *id;
			add_totals(&paths[*id], &path);
		}
	}
	id_map_deinit(&ids);
	return count;
}
