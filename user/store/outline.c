#include "store/outline.h"

#include <stdlib.h>
#include <string.h>

#include "store/format.h"

#define MAX_KEPT 16384

struct kept {
	struct event event;
	uint64_t floor; /* of its trail, before it */
	uint32_t sequence;
};

/* The events of one thread that still matter. */
struct trail {
	struct kept *kept;
	uint32_t count, capacity;
	uint64_t floor;	 /* no open call has a frame below this */
	bool shared;	 /* it runs a stack that other threads may change */
	bool has_spans;	 /* which an unwinding may end, wherever they are */
	bool waiting;	 /* it is runnable or blocked */
	struct kept cpu; /* the last change of state, if its kind says so */
};

static struct trail *trail_of(struct outline *outline, uint32_t index)
{
	if (G_UNLIKELY(index >= outline->trail_count)) {
		size_t count = MAX((size_t)index + 1, (size_t)outline->trail_count * 2);

		outline->trails = g_renew(struct trail, outline->trails, count);
		memset(outline->trails + outline->trail_count, 0,
		       (count - outline->trail_count) * sizeof(struct trail));
		outline->trail_count = (uint32_t)count;
	}
	return &outline->trails[index];
}

static inline void keep(struct outline *outline, struct trail *trail, const struct event *event)
{
	outline->abandoned |= outline->kept >= MAX_KEPT;
	if (outline->abandoned)
		return;
	if (G_UNLIKELY(trail->count == trail->capacity)) {
		trail->capacity = MAX(trail->capacity * 2, 8);
		trail->kept = g_renew(struct kept, trail->kept, trail->capacity);
	}
	trail->kept[trail->count++] = (struct kept){ *event, trail->floor, outline->sequence };
	outline->kept++;
}

/* An exit ends all calls at or below its frame. If it can reach no older one, it and they go. */
static inline bool cancel_calls(struct outline *outline, struct trail *trail, uint64_t frame)
{
	if (trail->floor > frame)
		return true;
	for (uint32_t i = trail->count; i-- > 0;) {
		const struct kept *kept = &trail->kept[i];

		if (kept->event.kind > EVENT_COUNT || kept->event.frame > frame)
			break;
		if (kept->floor > frame) {
			outline->kept -= trail->count - i;
			trail->count = i;
			trail->floor = kept->floor;
			return true;
		}
	}
	return false;
}

static bool cancel_span(struct outline *outline, struct trail *trail, const struct event *end)
{
	const struct event *begin = trail->count ? &trail->kept[trail->count - 1].event : NULL;

	if (!begin || begin->kind != EVENT_SPAN_BEGIN || begin->region != end->region ||
	    (begin->flags | end->flags) & SPAN_KEYED)
		return false;
	trail->count--;
	outline->kept--;
	return true;
}

static void note_state(const struct outline *outline, struct trail *trail,
		       const struct event *event, uint8_t state)
{
	trail->cpu.event = (struct event){ .kind = EVENT_CPU,
					   .time_ns = event->time_ns,
					   .thread = event->thread,
					   .flags = state };
	trail->cpu.sequence = outline->sequence;
	trail->waiting = state != CPU_RUNNING;
}

static void add_rare(struct outline *outline, struct trail *trail, const struct event *event)
{
	switch (event->kind) {
	case EVENT_COUNT:
		if (trail->floor > event->frame && !trail->shared)
			return;
		keep(outline, trail, event);
		trail->floor = event->frame;
		return;
	case EVENT_COUNTER:
	case EVENT_VALUE:
		return;
	case EVENT_CPU:
		note_state(outline, trail, event, event->flags);
		return;
	case EVENT_UNWIND:
		if (!trail->shared && !trail->has_spans && event->frame &&
		    cancel_calls(outline, trail, event->frame - 1))
			return;
		break;
	case EVENT_SPAN_BEGIN:
		trail->has_spans = true;
		break;
	case EVENT_SPAN_END:
		if (!trail->shared && cancel_span(outline, trail, event))
			return;
		break;
	case EVENT_SWITCH:
	case EVENT_STACK:
	case EVENT_THREAD_END:
		trail->shared = event->kind == EVENT_STACK && event->value;
		trail->floor = 0;
		break;
	default:
		break;
	}
	keep(outline, trail, event);
	/* The next thread with this id starts afresh. */
	if (event->kind == EVENT_THREAD_END)
		trail->cpu.event.kind = EVENT_KINDS;
}

void outline_add(struct outline *outline, const struct event *events, size_t count)
{
	for (const struct event *event = events; count > 0; event++, count--) {
		struct trail *trail = trail_of(outline, event->thread + 1);

		/* That the thread runs again must be known even if this event is left out. */
		if (G_UNLIKELY(trail->waiting) &&
		    !(event->kind == EVENT_ENTER && event->flags & ENTER_ALREADY))
			note_state(outline, trail, event, CPU_RUNNING);
		if (event->kind == EVENT_ENTER) {
			keep(outline, trail, event);
			trail->floor = event->frame;
		} else if (event->kind != EVENT_RETURN && event->kind != EVENT_RESUME) {
			add_rare(outline, trail, event);
		} else if (trail->shared || outline->abandoned ||
			   !cancel_calls(outline, trail, event->frame)) {
			keep(outline, trail, event);
			trail->floor = event->frame + 1;
		}
		outline->sequence++;
	}
}

static int compare_kept(const void *left, const void *right)
{
	const struct kept *a = left, *b = right;

	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

bool outline_end_chunk(struct outline *outline, struct encoder *encoder)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct kept));

	for (uint32_t i = 0; i < outline->trail_count; i++) {
		struct trail *trail = &outline->trails[i];

		g_array_append_vals(all, trail->kept, trail->count);
		if (trail->cpu.event.kind == EVENT_CPU)
			g_array_append_val(all, trail->cpu);
		g_free(trail->kept);
		trail->kept = NULL;
		trail->count = trail->capacity = 0;
		trail->cpu.event.kind = EVENT_KINDS;
	}
	bool useful = !outline->abandoned && all->len < outline->sequence / 8;

	if (useful)
		g_array_sort(all, compare_kept);
	for (size_t i = 0; useful && i < all->len; i++)
		encoder_add(encoder, &g_array_index(all, struct kept, i).event, 1);
	outline->sequence = 0;
	outline->kept = 0;
	outline->abandoned = false;
	return useful;
}

void outline_deinit(struct outline *outline)
{
	for (uint32_t i = 0; i < outline->trail_count; i++)
		g_free(outline->trails[i].kept);
	g_free(outline->trails);
}
