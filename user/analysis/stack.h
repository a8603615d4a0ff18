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

#include <string.h>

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
	bool split; /* the clock's parts beyond wall time and cost are in use; set before any push
		     */
};

struct own_time {
	uint64_t wall_ns, cost_ns;
};

/*
 * Keeps the compiler from joining a load with its neighbour. A wide load of what was just stored in
 * halves waits for the cache, which costs a third of a push and a pop.
 */
static inline uint64_t load_alone(const uint64_t *value)
{
	return *(const volatile uint64_t *)value;
}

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

/* Whether a push needs no memory, and so makes no call. */
static inline bool stack_is_ready(const struct stack *stack, uint32_t region)
{
	return stack->depth != stack->capacity && id_map_is_home(&stack->innermost, region);
}

/* Starts timing without counting a call. The frame is valid until the next push. */
static inline struct frame *stack_attach(struct stack *stack, uint32_t tally, uint32_t region,
					 uint32_t flags)
{
	if (__builtin_expect(stack->depth == stack->capacity, 0))
		stack_grow(stack);
	uint32_t *innermost = id_map_slot(&stack->innermost, region);
	struct frame *frame = &stack->frames[stack->depth++];
	size_t size = offsetof(struct times, runnable_ns);

	frame->begin.wall_ns = load_alone(&stack->clock.wall_ns);
	frame->begin.cost_ns = load_alone(&stack->clock.cost_ns);
	memset(&frame->children, 0, size);
	memset(&frame->nested, 0, size);
	if (stack->split) {
		frame->begin = stack->clock;
		frame->children = frame->nested = (struct times){ 0 };
	}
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
	struct frame *frame = stack_attach(stack, tally, region, flags);

	tallies[tally].calls += !(flags & FRAME_UNCOUNTED);
	return frame;
}

static inline __attribute__((always_inline)) struct own_time
stack_detach_as(struct stack *stack, struct tally *tallies, bool measured, bool split)
{
	struct frame *frame = &stack->frames[--stack->depth];
	struct tally *tally = &tallies[frame->tally];
	const struct times zero = { 0 };
	struct times total = zero, of_region = zero;
	struct times now = stack->clock;

	now.wall_ns = load_alone(&stack->clock.wall_ns);
	now.cost_ns = load_alone(&stack->clock.cost_ns);
	times_move(&total, measured ? &now : &frame->children, measured ? &frame->begin : &zero,
		   split);
	times_move(&of_region, measured ? &total : &frame->nested, &zero, split);
	times_move(&tally->inclusive, &of_region, &frame->nested, split);
	times_move(&tally->exclusive, &total, &frame->children, split);
	if (stack->depth)
		times_move(&frame[-1].children, &total, &zero, split);
	if (frame->outer)
		times_move(&stack->frames[frame->outer - 1].nested, &of_region, &zero, split);
	id_map_probe(&stack->innermost, frame->region)->value = frame->outer;
	return (struct own_time){ total.wall_ns - frame->children.wall_ns,
				  total.cost_ns - frame->children.cost_ns };
}

/*
 * Removes the top frame, adds its time, and returns the exclusive part. One that is not `measured`
 * has no time of its own, and hands on that of the calls within it.
 */
struct own_time stack_detach(struct stack *stack, struct tally *tallies, bool measured);
struct own_time stack_pop_irregular(struct stack *stack, struct tally *tallies, enum ending ending);

/* For a top call that returned, on a stack that is not `split`, and has no flag of this file. */
static inline __attribute__((always_inline)) struct own_time stack_pop_plain(struct stack *stack,
									     struct tally *tallies)
{
	const struct frame *frame = &stack->frames[stack->depth - 1];

	tally_add_duration(&tallies[frame->tally], frame->begin_ns, stack->now_ns);
	return stack_detach_as(stack, tallies, true, false);
}

/* Ends the top call, which must exist, and returns its exclusive time. */
static inline __attribute__((always_inline)) struct own_time
stack_pop(struct stack *stack, struct tally *tallies, enum ending ending)
{
	const struct frame *frame = &stack->frames[stack->depth - 1];

	if (ending != ENDED_RETURNED || frame->flags & (FRAME_UNCOUNTED | FRAME_ALREADY) ||
	    stack->split)
		return stack_pop_irregular(stack, tallies, ending);
	return stack_pop_plain(stack, tallies);
}

/* Open calls forget the time that they have had so far: for when the tallies are emptied. */
void stack_restart(struct stack *stack);
/* Popping a copy shows what open calls would add. `to` must hold nothing. */
void stack_copy(struct stack *to, const struct stack *from);
void stack_deinit(struct stack *stack);
