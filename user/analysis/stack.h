/*
 * One stack of open calls, and the arithmetic of inclusive and exclusive time, in constant time at
 * any depth. It knows nothing of events or threads, and works alone:
 *
 *	stack_set_time(&stack, now);  stack_push(&stack, tallies, id, id, 0);
 *	stack_set_time(&stack, now);  stack_pop(&stack, tallies, ENDED_RETURNED);
 *
 * The caller owns the array of tallies, which may move between calls. All zero is an empty stack.
 */
#pragma once

#include "analysis/id_map.h"
#include "analysis/tally.h"

enum ending {
	ENDED_RETURNED,
	ENDED_UNWOUND,
	ENDED_OPEN,	  /* its thread or the run ended first */
	ENDED_UNMEASURED, /* at an unknown time before now */
};

enum frame_flag {
	FRAME_UNCOUNTED = 1 << 0, /* it adds time, but no call and no duration */
	FRAME_ALREADY = 1 << 1,	  /* it began at an unknown time, so it has no duration */
	FRAME_FIRST_FREE_FLAG = 1 << 2,
};

struct frame {
	struct times begin;    /* the stack's clock */
	struct times children; /* of the calls that it made */
	struct times nested;   /* of calls of its own region, at any depth below it */
	uint64_t begin_ns;
	uint32_t tally, region;
	uint32_t outer; /* the depth of the next open call of its region, or 0 */
	uint32_t flags;

	/* For the stack's owner. */
	uint64_t position, token;
	void *thread;
	uint32_t node, level;
};

struct stack {
	struct frame *frames;
	uint32_t depth, capacity;
	uint64_t now_ns;	 /* for durations */
	struct times clock;	 /* for totals: it stands still outside a time window */
	struct id_map innermost; /* region to the depth of its innermost open call, or 0 */
};

/* Time never runs backwards. */
static inline void stack_set_time(struct stack *stack, uint64_t now_ns)
{
	if (now_ns > stack->now_ns)
		stack->now_ns = stack->clock.wall_ns = now_ns;
}

static inline struct frame *stack_top(const struct stack *stack)
{
	return stack->depth ? &stack->frames[stack->depth - 1] : NULL;
}

void stack_grow(struct stack *stack);

/* Starts timing without counting a call. The frame is valid until the next push. */
static inline struct frame *stack_attach(struct stack *stack, uint32_t tally, uint32_t region,
					 uint32_t flags)
{
	if (__builtin_expect(stack->depth == stack->capacity, 0))
		stack_grow(stack);
	uint32_t *innermost = id_map_slot(&stack->innermost, region);
	struct frame *frame = &stack->frames[stack->depth++];

	frame->begin = stack->clock;
	frame->children = frame->nested = (struct times){ 0 };
	frame->begin_ns = stack->now_ns;
	frame->tally = tally;
	frame->region = region;
	frame->flags = flags;
	frame->outer = *innermost;
	*innermost = stack->depth;
	return frame;
}

static inline struct frame *stack_push(struct stack *stack, struct tally *tallies, uint32_t tally,
				       uint32_t region, uint32_t flags)
{
	tallies[tally].calls += !(flags & FRAME_UNCOUNTED);
	return stack_attach(stack, tally, region, flags);
}

/*
 * Removes the top frame, adds its time, and returns the exclusive part. One that is not `measured`
 * has no time of its own, and hands on that of the calls within it.
 */
static inline struct times stack_detach(struct stack *stack, struct tally *tallies, bool measured)
{
	struct frame *frame = &stack->frames[--stack->depth];
	struct tally *tally = &tallies[frame->tally];
	struct times total = measured ? times_minus(stack->clock, frame->begin) : frame->children;
	struct times of_region = measured ? total : frame->nested;
	struct times exclusive = times_minus(total, frame->children);

	tally->inclusive = times_plus(tally->inclusive, times_minus(of_region, frame->nested));
	tally->exclusive = times_plus(tally->exclusive, exclusive);
	if (stack->depth)
		frame[-1].children = times_plus(frame[-1].children, total);
	if (frame->outer) {
		struct frame *outer = &stack->frames[frame->outer - 1];

		outer->nested = times_plus(outer->nested, of_region);
	}
	id_map_probe(&stack->innermost, frame->region)->value = frame->outer;
	return exclusive;
}

void stack_count_irregular(const struct stack *stack, struct tally *tally, enum ending ending);

/* Ends the top call, which must exist, and returns its exclusive time. */
static inline struct times stack_pop(struct stack *stack, struct tally *tallies, enum ending ending)
{
	const struct frame *frame = &stack->frames[stack->depth - 1];

	if (ending == ENDED_RETURNED && !(frame->flags & (FRAME_UNCOUNTED | FRAME_ALREADY)))
		tally_add_duration(&tallies[frame->tally], frame->begin_ns, stack->now_ns);
	else
		stack_count_irregular(stack, &tallies[frame->tally], ending);
	return stack_detach(stack, tallies, ending != ENDED_UNMEASURED);
}

/* Open calls forget the time that they have had so far: for when the tallies are emptied. */
void stack_restart(struct stack *stack);
/* Popping a copy shows what open calls would add. `to` must hold nothing. */
void stack_copy(struct stack *to, const struct stack *from);
void stack_deinit(struct stack *stack);
