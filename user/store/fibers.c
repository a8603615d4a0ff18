/*
 * Follows EVENT_SWITCH for the outline. A fiber has no name, and is found by where it was left, so
 * one that runs in a chunk is lent a name until the chunk ends. After a switch whose outcome
 * depends on the calls themselves, the process's fibers are no longer followed, and its switches
 * are kept.
 */
#include "store/stacks.h"

#define FIRST_LENT_NAME (UINT64_C(1) << 63) /* above every goroutine's */

static int compare_parked(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return (a->left_at > b->left_at) - (a->left_at < b->left_at);
}

GTree *fibers_create(void)
{
	return g_tree_new(compare_parked);
}

static void keep_move(struct outline *outline, enum event_kind kind, const struct stack *stack,
		      enum stack_place place, uint64_t running)
{
	struct event event = event_of(outline, stack->lender, kind);

	event.value = stack->name;
	event.frame = place == STACK_PARKED ? stack->left_at : 0;
	event.flags = place;
	keep(outline, event, running);
}

static void give_name(struct outline *outline, struct stack *stack)
{
	stack->name = FIRST_LENT_NAME + outline->next_name++;
	g_ptr_array_add(outline->lent, stack);
	touch(outline, stack);
}

static void lend(struct outline *outline, uint32_t thread, struct stack *stack)
{
	stack->lender = thread;
	if (stack->name)
		return;
	give_name(outline, stack);
	keep_move(outline, EVENT_LEND, stack, stack->parked ? STACK_PARKED : STACK_OWN,
		  stack->parked ? ANY_STACK : 0);
}

void fibers_restore(struct outline *outline)
{
	for (size_t i = 0; i < outline->lent->len; i++) {
		struct stack *stack = outline->lent->pdata[i];

		if (stack->users)
			keep_move(outline, EVENT_RESTORE, stack,
				  stack->parked ? STACK_PARKED : STACK_OWN,
				  last_visit(outline, stack->lender).stack);
		stack->name = 0;
	}
	g_ptr_array_set_size(outline->lent, 0);
}

static void find_neighbours(GTree *parked, uint64_t position, struct stack **below,
			    struct stack **above)
{
	GTreeNode *next = g_tree_upper_bound(parked, &(struct stack){ .left_at = position });
	GTreeNode *previous = next ? g_tree_node_previous(next) : g_tree_node_last(parked);

	*above = next ? g_tree_node_key(next) : NULL;
	*below = previous ? g_tree_node_key(previous) : NULL;
}

/* Takes out the stack that was left near `position`, if there is one. */
static struct stack *unpark(struct outline *outline, uint32_t thread, uint64_t position)
{
	GTree *parked = outline->runners[thread].process->parked;
	struct stack *below, *above;

	find_neighbours(parked, position, &below, &above);
	int side = switch_side(position, below ? &below->left_at : NULL,
			       above ? &above->left_at : NULL);
	struct stack *stack = side < 0 ? below : side > 0 ? above : NULL;

	if (stack) {
		lend(outline, thread, stack);
		g_tree_remove(parked, stack);
		stack->parked = false;
	}
	return stack;
}

static bool may_span(const struct stack *stack, uint64_t left_at, uint64_t position)
{
	return stack->trail.floor != NO_FLOOR && position <= stack->trail.ceiling &&
	       position >= MIN(left_at, stack->trail.floor);
}

/* False if only the builder can tell which stack the thread goes to. */
static bool follow_switch(struct outline *outline, const struct event *event)
{
	struct runner *runner = &outline->runners[event->thread];
	GTree *parked = runner->process->parked;
	struct stack *old = runner->own, *stack, *below, *above;

	lend(outline, event->thread, old);
	while ((stack = unpark(outline, event->thread, event->value))) {
		keep_move(outline, EVENT_RESTORE, stack, STACK_GONE, ANY_STACK);
		release(outline, stack);
	}
	if (!(stack = unpark(outline, event->thread, event->frame))) {
		find_neighbours(parked, event->frame, &below, &above);
		if (may_span(old, event->value, event->frame) ||
		    (below && may_span(below, below->left_at, event->frame)) ||
		    g_tree_nnodes(parked) >= MAX_FOLLOWED_STACKS)
			return false;
		stack = stack_create();
		stack->users = 1;
		stack->lender = event->thread;
		give_name(outline, stack);
	}
	old->left_at = event->value;
	old->parked = true;
	g_tree_insert(parked, old, old);
	runner->stack = runner->own = stack;
	return true;
}

static gboolean release_parked(void *stack, void *same, void *outline)
{
	(void)same;
	release(outline, stack);
	return FALSE;
}

void fibers_drop(struct outline *outline, struct process *process)
{
	fibers_restore(outline);
	if (!process->parked)
		return;
	g_tree_foreach(process->parked, release_parked, outline);
	g_tree_remove_all(process->parked);
}

void fibers_switch(struct outline *outline, const struct event *event)
{
	struct runner *runner = &outline->runners[event->thread];

	if (runner->process->parked && follow_switch(outline, event))
		return;
	fibers_drop(outline, runner->process);
	g_clear_pointer(&runner->process->parked, g_tree_destroy);
	trail_keep(&runner->own->trail, event, ++outline->order, 0);
	trail_forget(&runner->own->trail);
}
