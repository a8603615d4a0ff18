/* The events of one stack that still matter to the outline of a chunk. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/event.h"

/* The floor of a stack that is known to have no open call. */
#define NO_FLOOR UINT64_MAX

struct kept {
	struct event event;
	uint64_t order;
	uint64_t stack; /* what its thread runs, as for EVENT_STACK */
	uint64_t floor; /* of its trail, before it */
};

/* Start with all zero but `floor`; g_free() `kept`. */
struct trail {
	struct kept *kept;
	uint32_t count, capacity;
	uint64_t floor, ceiling; /* the frames of all open calls lie between these */
	bool has_spans;		 /* which an unwinding may end, wherever they are */
};

static inline void trail_keep(struct trail *trail, const struct event *event, uint64_t order,
			      uint64_t stack)
{
	if (G_UNLIKELY(trail->count == trail->capacity)) {
		trail->capacity = MAX(trail->capacity * 2, 2);
		trail->kept = g_renew(struct kept, trail->kept, trail->capacity);
	}
	trail->kept[trail->count++] = (struct kept){ *event, order, stack, trail->floor };
}

static inline void trail_raise_floor(struct trail *trail, uint64_t floor)
{
	trail->floor = floor > trail->ceiling ? NO_FLOOR : floor;
	if (trail->floor == NO_FLOOR)
		trail->ceiling = 0;
}

/* An exit ends all calls at or below its frame. If it can reach no older one, it and they go. */
static inline bool trail_cancel_calls(struct trail *trail, uint64_t frame)
{
	if (trail->floor > frame)
		return true;
	for (uint32_t i = trail->count; i-- > 0;) {
		const struct kept *kept = &trail->kept[i];

		if (kept->event.kind > EVENT_COUNT || kept->event.frame > frame)
			break;
		if (kept->floor > frame) {
			trail->count = i;
			trail_raise_floor(trail, kept->floor);
			return true;
		}
	}
	return false;
}

static inline bool trail_cancel_span(struct trail *trail, const struct event *end)
{
	const struct event *begin = trail->count ? &trail->kept[trail->count - 1].event : NULL;

	if (!begin || begin->kind != EVENT_SPAN_BEGIN || begin->region != end->region)
		return false;
	trail->count--;
	return true;
}

/* Takes an event that acts on this stack alone. */
static inline __attribute__((always_inline)) void
trail_add(struct trail *trail, const struct event *event, uint64_t order, uint64_t stack)
{
	uint64_t frame = event->frame;

	if (event->kind == EVENT_ENTER || (event->kind == EVENT_COUNT && trail->floor <= frame)) {
		trail_keep(trail, event, order, stack);
		trail->floor = frame;
		trail->ceiling = MAX(trail->ceiling, frame);
	} else if (event->kind == EVENT_RETURN || event->kind == EVENT_RESUME) {
		if (trail_cancel_calls(trail, frame))
			return;
		trail_keep(trail, event, order, stack);
		trail_raise_floor(trail, frame + 1);
	} else if (event->kind == EVENT_UNWIND) {
		if (trail->has_spans || !frame || !trail_cancel_calls(trail, frame - 1))
			trail_keep(trail, event, order, stack);
		trail_raise_floor(trail, MAX(trail->floor, frame));
	} else if (event->kind == EVENT_SPAN_BEGIN ||
		   (event->kind == EVENT_SPAN_END && !trail_cancel_span(trail, event))) {
		trail_keep(trail, event, order, stack);
		trail->has_spans = true;
	}
}

/* Nothing is known any more of what is on the stack. */
static inline void trail_forget(struct trail *trail)
{
	trail->floor = 0;
	trail->ceiling = UINT64_MAX;
	trail->has_spans = true;
}
