#include "analysis/stack.h"

#include <glib.h>

void stack_grow(struct stack *stack)
{
	stack->capacity = MAX(stack->capacity * 2, 1);
	stack->frames = g_renew(struct frame, stack->frames, stack->capacity);
}

struct own_time stack_detach(struct stack *stack, struct tally *tallies, bool measured)
{
	return stack_detach_as(stack, tallies, measured, stack->split);
}

static void count_irregular(const struct stack *stack, struct tally *tally, enum ending ending)
{
	const struct frame *frame = &stack->frames[stack->depth - 1];
	bool counted = !(frame->flags & FRAME_UNCOUNTED);

	if (ending == ENDED_UNMEASURED) {
		tally->unmeasured += counted;
	} else if (ending == ENDED_OPEN || frame->flags & FRAME_ALREADY) {
		struct times own = { 0 };

		times_move(&own, &stack->clock, &frame->begin, false);
		times_move(&own, &(struct times){ 0 }, &frame->nested, false);
		tally->open += counted;
		tally->open_net_ns += times_net(own);
	} else if (counted) {
		tally->unwound += ending == ENDED_UNWOUND;
		tally_add_duration(tally, frame->begin_ns, stack->now_ns);
	}
}

struct own_time stack_pop_irregular(struct stack *stack, struct tally *tallies, enum ending ending)
{
	count_irregular(stack, &tallies[stack->frames[stack->depth - 1].tally], ending);
	return stack_detach(stack, tallies, ending != ENDED_UNMEASURED);
}

void stack_restart(struct stack *stack)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		stack->frames[i].begin = stack->clock;
		stack->frames[i].children = stack->frames[i].nested = (struct times){ 0 };
	}
}

void stack_copy(struct stack *to, const struct stack *from)
{
	*to = *from;
	to->capacity = from->depth;
	to->frames = g_memdup2(from->frames, from->depth * sizeof(struct frame));
	to->innermost.entries = g_memdup2(from->innermost.entries,
					  from->innermost.capacity * sizeof(struct id_entry));
}

void stack_deinit(struct stack *stack)
{
	g_free(stack->frames);
	id_map_deinit(&stack->innermost);
	*stack = (struct stack){ 0 };
}
