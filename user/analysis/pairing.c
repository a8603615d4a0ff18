/*
 * Applies the rules of model/event.h to one stack.
 *
 * Spans share the stack with calls, and take the position of the call that they are in. They need
 * not nest with calls: one may begin in a function that then returns, or end inside another. The
 * frames that are in the way are then lifted off, with their time so far, and put back afterwards.
 */
#include "analysis/state.h"

/* These bound the work of one event. Frames past the first are unmeasured. */
#define MAX_LIFTED 256
#define MAX_SPAN_SEARCH 64
/* At this depth, a run of spans is taken to be begins that will never end. */
#define MAX_SPAN_DEPTH (MAX_DEPTH / 4)

#define HOT static inline __attribute__((always_inline))

/* Puts the top frame, which has its position, in the tree. */
HOT void place(struct builder *builder, struct stack *stack, struct frame *frame, bool new_call)
{
	uint32_t parent = stack->depth > 1 ? frame[-1].node : DISCARD;

	frame->level = parent == DISCARD ? 0 : frame[-1].level + is_observed(builder, &frame[-1]);
	if (frame->tally == DISCARD)
		frame->node = DISCARD;
	else if (G_UNLIKELY(frame->flags & FRAME_BLIND ||
			    (parent != DISCARD && frame[-1].flags & FRAME_DOUBTED)))
		tree_place_doubted(builder, stack, parent, new_call);
	else
		frame->node = tree_visit(builder, parent, frame->region, new_call);
}

HOT uint32_t tally_on(struct builder *builder, struct task *task, const struct stack *stack,
		      uint32_t region)
{
	const struct frame *top = stack_top(stack);

	return G_UNLIKELY(top && top->flags & FRAME_DOUBTED)
		       ? tree_tally_under(builder, top->node, task, region)
		       : task_tally(builder, task, region);
}

HOT uint32_t inside_bits(const struct builder *builder, const struct stack *stack, uint32_t region)
{
	return region_state(builder, region)->inside |
	       (stack->depth ? stack->frames[stack->depth - 1].flags & FRAME_INSIDE : 0);
}

/* NULL if the stack is full. */
HOT struct frame *push(struct builder *builder, struct task *task, struct stack *stack,
		       const struct event *event, uint32_t flags)
{
	const struct call *only = builder->options.only;
	bool chosen = G_UNLIKELY(only) && only->begin_ns == event->time_ns &&
		      only->region_id == event->region;
	uint32_t inside = inside_bits(builder, stack, event->region) | (chosen ? FRAME_WITHIN : 0);
	bool counted = in_window(builder, event->time_ns);
	struct region_state *region = region_state(builder, event->region);
	uint32_t tally = inside == FRAME_INSIDE && task->wanted
				 ? tally_on(builder, task, stack, event->region)
				 : DISCARD;

	region->sampler.calls += counted;
	region->timed = true;
	if (G_UNLIKELY(stack->depth >= MAX_DEPTH)) {
		builder->facts->limits |= LIMIT_DEPTH;
		builder->ledger.tallies[tally].calls += counted;
		builder->ledger.tallies[tally].unmeasured += counted;
		return NULL;
	}
	flags |= inside | (counted ? 0 : FRAME_UNCOUNTED);
	struct frame *frame =
		stack_push(stack, builder->ledger.tallies, tally, event->region, flags);

	frame->thread = task;
	frame->position = event->frame;
	task->open_calls++;
	place(builder, stack, frame, counted);
	return frame;
}

HOT void charge(const struct ledger *ledger, const struct frame *frame, struct own_time exclusive)
{
	ledger->paths[frame->node].wall_ns += exclusive.wall_ns;
	ledger->paths[frame->node].cost_ns += exclusive.cost_ns;
}

HOT void pop_inline(struct builder *builder, const struct ledger *ledger, struct track *track,
		    enum ending ending)
{
	const struct frame *frame = &track->stack.frames[track->stack.depth - 1];
	struct own_time exclusive = stack_pop(&track->stack, ledger->tallies, ending);
	struct task *task = frame->thread;

	charge(ledger, frame, exclusive);
	if (ending == ENDED_UNMEASURED && !(frame->flags & FRAME_UNCOUNTED))
		ledger->paths[frame->node].unmeasured++;
	if (!ledger->observed)
		return;
	task->open_calls--;
	if (builder->options.observe)
		observer_tell(builder, track, frame, ending, exclusive);
}

static void pop_into(struct builder *builder, const struct ledger *ledger, struct track *track,
		     enum ending ending)
{
	struct frame *frame = stack_top(&track->stack);

	if (frame->flags & FRAME_FORGOTTEN)
		ending = ENDED_UNMEASURED;
	pop_inline(builder, ledger, track, ending);
	if (frame->flags & FRAME_STANDS_IN && ledger->observed)
		tree_settle(builder, frame, ending != ENDED_UNMEASURED);
}

static void pop(struct builder *builder, struct track *track, enum ending ending)
{
	pop_into(builder, &builder->ledger, track, ending);
}

static void lift(struct builder *builder, struct track *track)
{
	struct frame *frame = stack_top(&track->stack);

	if (builder->lifted->len >= MAX_LIFTED || frame->flags & FRAME_FORGOTTEN) {
		pop(builder, track, ENDED_UNMEASURED);
		return;
	}
	g_array_append_vals(builder->lifted, frame, 1);
	charge(&builder->ledger, frame, stack_detach(&track->stack, builder->ledger.tallies, true));
	if (frame->flags & FRAME_STANDS_IN)
		tree_settle(builder, frame, false);
}

static void inherit_position(const struct stack *stack, struct frame *span)
{
	span->position = stack->depth > 1 ? span[-1].position : UINT64_MAX;
}

/* Ends each change to a stack: no forgotten call stays on top, and lifted frames go back. */
static void tidy(struct builder *builder, struct track *track)
{
	struct stack *stack = &track->stack;

	while (stack->depth && stack_top(stack)->flags & FRAME_FORGOTTEN)
		pop(builder, track, ENDED_UNMEASURED);
	if (!builder->lifted->len)
		return;
	for (size_t i = builder->lifted->len; i-- > 0;) {
		const struct frame *old = &g_array_index(builder->lifted, struct frame, i);
		struct frame *frame = stack_attach(stack, old->tally, old->region,
						   old->flags & ~(FRAME_STANDS_IN | FRAME_DOUBTED));

		frame->begin_ns = old->begin_ns;
		frame->position = old->position;
		frame->token = old->token;
		frame->thread = old->thread;
		if (frame->flags & FRAME_SPAN)
			inherit_position(stack, frame);
		place(builder, stack, frame, false);
	}
	g_array_set_size(builder->lifted, 0);
}

/* The innermost call at or below `position`, now on top, or NULL. */
static struct frame *next_call(struct builder *builder, struct track *track, uint64_t position)
{
	for (struct frame *top; (top = stack_top(&track->stack)) && top->position <= position;) {
		if (!(top->flags & (FRAME_SPAN | FRAME_FORGOTTEN)))
			return top;
		lift(builder, track);
	}
	return NULL;
}

/* A tail caller ends when and how its callee does. */
static void end_frame(struct builder *builder, struct track *track, uint64_t position,
		      enum ending ending)
{
	while (next_call(builder, track, position))
		pop(builder, track, ending);
}

/* Whether a call may have made the tail call that `event` would be. */
static bool is_alive_at(const struct frame *call, const struct event *event)
{
	if (call->position < event->frame || call->flags & FRAME_NO_TAIL)
		return false;
	return !(call->flags & FRAME_BLIND) ||
	       (call->flags & FRAME_DIRECT && event->value && call->token == event->value &&
		call->region != event->region);
}

static void make_room(struct builder *builder, struct track *track, const struct event *event)
{
	struct frame *call;

	while ((call = next_call(builder, track, event->frame)) && !is_alive_at(call, event))
		end_frame(builder, track, call->position, ENDED_UNMEASURED);
	if (call && call->flags & FRAME_STANDS_IN)
		tree_settle(builder, call, true);
	if (call)
		call->flags &= ~FRAME_BLIND;
	tidy(builder, track);
}

void pair_enter(struct builder *builder, struct task *task, const struct event *event)
{
	struct stack *stack = &task->track->stack;
	uint32_t flags = (event->flags & ENTER_BLIND ? FRAME_BLIND : 0) |
			 (event->flags & ENTER_DIRECT ? FRAME_DIRECT : 0) |
			 (event->flags & ENTER_CHAINED ? FRAME_CHAINED : 0) |
			 (event->flags & ENTER_NO_TAIL ? FRAME_NO_TAIL : 0) |
			 (event->flags & ENTER_ALREADY ? FRAME_ALREADY : 0);

	if (G_UNLIKELY(stack->depth && stack_top(stack)->position <= event->frame))
		make_room(builder, task->track, event);
	struct frame *frame = push(builder, task, stack, event, flags);

	if (frame)
		frame->token = event->value;
}

/* Whether a return or a resumption, at or above a call's frame, is the end of that call. */
HOT bool is_ended_by(const struct frame *call, const struct event *event)
{
	if ((call->flags & (FRAME_CHAINED | FRAME_BLIND)) == FRAME_CHAINED)
		return true;
	if (event->kind == EVENT_RESUME)
		return event->value && call->token == event->value;
	return call->position == event->frame &&
	       (!(call->flags & FRAME_BLIND) || call->region == event->region);
}

static void end_several(struct builder *builder, struct track *track, const struct event *event)
{
	for (const struct frame *call; (call = next_call(builder, track, event->frame));) {
		if (is_ended_by(call, event))
			end_frame(builder, track, call->position, ENDED_RETURNED);
		else if (event->kind == EVENT_RETURN && call->position == event->frame)
			end_frame(builder, track, call->position, ENDED_UNMEASURED);
		else
			pop(builder, track, ENDED_UNMEASURED);
	}
	tidy(builder, track);
}

void pair_exit(struct builder *builder, struct track *track, const struct event *event)
{
	const struct frame *top = stack_top(&track->stack);

	if (!top || top->position > event->frame)
		return;
	bool alone = track->stack.depth == 1 ||
		     (top[-1].position > event->frame && !(top[-1].flags & FRAME_FORGOTTEN));

	if (G_LIKELY(alone && !(top->flags & (FRAME_SPAN | FRAME_STANDS_IN)) &&
		     is_ended_by(top, event)))
		pop_inline(builder, &builder->ledger, track, ENDED_RETURNED);
	else
		end_several(builder, track, event);
}

/*
 * How the top frame ends when others end as `ending` without returning. A blind call may be long
 * over, and so may its tail callers, whose position goes in `blind_at`.
 */
static enum ending unless_blind(const struct frame *top, uint64_t *blind_at, enum ending ending)
{
	if (top->flags & FRAME_BLIND)
		*blind_at = top->position;
	return top->position == *blind_at && !(top->flags & FRAME_SPAN) ? ENDED_UNMEASURED : ending;
}

void pair_unwind(struct builder *builder, struct track *track, uint64_t position)
{
	uint64_t blind_at = UINT64_MAX;

	for (const struct frame *top; (top = stack_top(&track->stack));) {
		bool span_left = top->flags & FRAME_SPAN && top->token && top->token < position;

		if (top->position >= position && !span_left)
			break;
		pop(builder, track, unless_blind(top, &blind_at, ENDED_UNWOUND));
	}
	tidy(builder, track);
}

void pair_count(struct builder *builder, struct task *task, const struct event *event)
{
	struct stack *stack = &task->track->stack;

	if (event->kind == EVENT_COUNT && stack->depth &&
	    stack_top(stack)->position <= event->frame)
		make_room(builder, task->track, event);
	if (!in_window(builder, event->time_ns))
		return;
	region_state(builder, event->region)->sampler.calls++;
	if (!task->wanted || inside_bits(builder, stack, event->region) != FRAME_INSIDE)
		return;
	uint32_t index = tally_on(builder, task, stack, event->region);
	struct tally *tally = &builder->ledger.tallies[index];

	if (event->kind == EVENT_COUNTER) {
		tally->calls += event->value;
	} else if (event->kind == EVENT_VALUE) {
		tally_add_value(tally, (int64_t)event->value);
	} else {
		tree_visit_doubted(builder, stack->depth ? stack_top(stack)->node : DISCARD,
				   event->region, true);
		tally->calls++;
		tally->unmeasured++;
	}
}

void pair_span_begin(struct builder *builder, struct task *task, struct track *track,
		     const struct event *event)
{
	struct stack *stack = &track->stack;

	if (stack->depth >= MAX_SPAN_DEPTH) {
		builder->facts->limits |= LIMIT_DEPTH;
		while (stack->depth && stack_top(stack)->flags & FRAME_SPAN)
			pop(builder, track, ENDED_UNMEASURED);
		tidy(builder, track);
	}
	struct frame *span = push(builder, task, stack, event, FRAME_SPAN);

	if (!span)
		return;
	inherit_position(stack, span);
	span->token = event->frame;
	builder->ledger.tallies[span->tally].cpu_unknown |= track->kind == TRACK_KEYED;
}

/* The depth of the span that an end of `region` belongs to, or 0. */
static uint32_t find_span(const struct builder *builder, const struct stack *stack, uint32_t region)
{
	const struct region_state *wanted = region_state(builder, region);

	for (uint32_t depth = stack->depth; depth > less(stack->depth, MAX_SPAN_SEARCH); depth--) {
		const struct frame *frame = &stack->frames[depth - 1];

		if (frame->flags & FRAME_SPAN &&
		    (!wanted || region_state(builder, frame->region)->family == wanted->family))
			return depth;
	}
	uint32_t depth = id_map_get(&stack->innermost, region);

	return depth && stack->frames[depth - 1].flags & FRAME_SPAN ? depth : 0;
}

bool pair_span_end(struct builder *builder, struct track *track, uint32_t region)
{
	uint32_t depth = find_span(builder, &track->stack, region);

	if (!depth)
		return false;
	while (track->stack.depth > depth) {
		const struct frame *top = stack_top(&track->stack);

		if (top->flags & FRAME_SPAN) {
			builder->ledger.tallies[top->tally].crossed +=
				!(top->flags & FRAME_UNCOUNTED);
			pop(builder, track, ENDED_UNWOUND);
		} else {
			lift(builder, track);
		}
	}
	pop(builder, track, ENDED_RETURNED);
	tidy(builder, track);
	return true;
}

void pair_forget(struct builder *builder, struct track *track, const struct event *event)
{
	struct frame *frames = track->stack.frames;

	if (event->region != NO_REGION) {
		uint32_t depth = id_map_get(&track->stack.innermost, event->region);

		for (; depth; depth = frames[depth - 1].outer)
			frames[depth - 1].flags |= FRAME_FORGOTTEN;
	} else if (event->value) {
		for (uint32_t i = 0; i < track->stack.depth; i++) {
			if (frames[i].token == event->value && !(frames[i].flags & FRAME_SPAN))
				frames[i].flags |= FRAME_FORGOTTEN;
		}
	}
	tidy(builder, track);
}

void pair_close(struct builder *builder, const struct ledger *ledger, struct track *track,
		enum ending ending)
{
	uint64_t blind_at = UINT64_MAX;

	for (const struct frame *top; (top = stack_top(&track->stack));)
		pop_into(builder, ledger, track, unless_blind(top, &blind_at, ending));
}
