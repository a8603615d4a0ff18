/*
 * What a traced thread did, with no trace of how it was seen. Live capture and the recording
 * reader both produce these, so a report equals the live table.
 *
 * Calls pair by `frame`, not by order. It is a position in a stack that falls as calls nest; a
 * tail call has its caller's frame. A handler on an alternate signal stack is given frames below
 * all others, so it nests under the call that it interrupted.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_REGION UINT32_MAX
#define NO_THREAD UINT32_MAX

/* How far from where a stack was left its resumption may be seen, in bytes. */
#define SWITCH_SLACK 256

enum event_kind {
	/*
	 * A call of `region` began at `frame`. `value` is the token of the EVENT_RESUME that ends
	 * it, or 0. Open calls below `frame` ended unseen: they are unmeasured. One at `frame` made
	 * a tail call and becomes the parent, unless it is blind. A blind one is unmeasured too,
	 * except that it is known to be alive, and is no longer blind, if it is ENTER_DIRECT, is
	 * of another region, and has this call's non-zero token.
	 */
	EVENT_ENTER,
	/* A call of `region` that is counted and not timed. It leaves the stack as it is. */
	EVENT_COUNT,
	/*
	 * The code running in `frame` returns; `region` owns that code, or is NO_REGION. Calls at
	 * `frame` end, from the innermost, unless that one is blind and not of `region`: then it
	 * is unmeasured, as are calls below `frame`. With no open call it does nothing.
	 */
	EVENT_RETURN,
	/*
	 * A caller runs again, so no call at or below `frame` is alive. Those whose token is
	 * `value` end now, with the tail callers in their frame; the others are unmeasured.
	 */
	EVENT_RESUME,
	/* An exception or a long jump landed: calls below `frame` end now, unwound. */
	EVENT_UNWIND,
	/*
	 * The thread left its stack at position `value` and now runs at `frame`. The old stack is
	 * parked with its process, replacing any parked within SWITCH_SLACK of `value`, whose calls
	 * are unmeasured. The new one is that parked within SWITCH_SLACK of `frame`; else the one,
	 * parked or just left, whose calls span `frame`, unwound to it; else an empty one.
	 */
	EVENT_SWITCH,
	/*
	 * The thread now runs the stack that its process knows as `value` (a goroutine); 0 is the
	 * thread's own. Another thread may have run that stack since this one last named it.
	 */
	EVENT_STACK,
	/*
	 * Events of this thread were lost: its open calls and spans, and those on its process's
	 * parked and named stacks, are unmeasured. The count is in `struct progress`.
	 */
	EVENT_LOST,
	/* The thread ended or ran exec. Its calls stay open, timed up to now; its id is free. */
	EVENT_THREAD_END,
	/*
	 * With NO_THREAD: calls of `region` that begin from now on are not seen (PAUSE), or are
	 * seen again (WATCH). A region is watched from time zero until it is paused. `value` is
	 * `progress.stolen_ns` at this moment.
	 */
	EVENT_PAUSE,
	EVENT_WATCH,
	/*
	 * With NO_THREAD: the probes that would end some open calls are gone, so those are
	 * unmeasured. They are the calls of `region`, or with NO_REGION those with token `value`.
	 */
	EVENT_FORGET,
	/*
	 * A span of `region` begins or ends. It nests with calls on the thread's stack. With
	 * SPAN_KEYED, `value` pairs the two within the process, on any threads.
	 */
	EVENT_SPAN_BEGIN,
	EVENT_SPAN_END,
	/* Adds `value` to the counter `region`. */
	EVENT_COUNTER,
	/* One sample, `value` as a signed number, of the value statistic `region`. */
	EVENT_VALUE,
	/* The thread's scheduler state becomes `flags`, an enum cpu_state. */
	EVENT_CPU,
	/*
	 * Only in a recording's outlines. The calls of the stack at the place `flags` move to the
	 * stack named `value` (LEND), or back (RESTORE).
	 */
	EVENT_LEND,
	EVENT_RESTORE,
	/*
	 * With NO_THREAD, while `region` is paused: the time for which it was last watched, less
	 * what was stolen, is better known than those events tell, and is `value`. `flags` is an
	 * enum window_clock.
	 */
	EVENT_WINDOW_LENGTH,
	EVENT_KINDS,
};

enum stack_place {
	STACK_OWN,    /* the thread's */
	STACK_PARKED, /* at exactly `frame` */
	STACK_GONE,   /* calls that move here are unmeasured */
};

enum event_flag {
	/*
	 * The call may end unseen. Unless it is seen to return, it is unmeasured, and the calls
	 * that seemed to be inside it are its caller's.
	 */
	ENTER_BLIND = 1 << 0,
	/* Its call site calls nothing else. */
	ENTER_DIRECT = 1 << 1,
	/* It was found in progress, so it began at some unknown earlier time. */
	ENTER_ALREADY = 1 << 2,
	SPAN_KEYED = 1 << 3,
	/*
	 * Its callers return at once after it, so its end may be seen further up: unless it is
	 * blind, it ends normally when an EVENT_RETURN or EVENT_RESUME finds it at or below
	 * `frame`.
	 */
	ENTER_CHAINED = 1 << 4,
	/* It makes no tail call: another call entered at its frame shows that it ended unseen. */
	ENTER_NO_TAIL = 1 << 5,
};

/* How a window's net length was found. */
enum window_clock {
	WINDOW_TIMED,
	WINDOW_PACED,	/* from the calls of other regions */
	WINDOW_GUESSED, /* probes took nearly all of it; it was probably shorter */
};

enum cpu_state {
	CPU_RUNNING,
	CPU_RUNNABLE,
	CPU_BLOCKED,
};

struct event {
	/* Since time zero. Never falls within a thread; across threads it may, by a time slice. */
	uint64_t time_ns;
	uint64_t frame;
	uint64_t value;
	uint32_t thread;
	uint32_t region;
	/* What probes took from this thread since its previous event. */
	uint32_t cost_ns;
	uint8_t kind;
	uint8_t flags;
};

/*
 * Which parked stack a switch to `position` resumes: -1 the nearest below, 1 the nearest above, 0
 * neither. `below` and `above` are where those were left, or NULL.
 */
static inline int switch_side(uint64_t position, const uint64_t *below, const uint64_t *above)
{
	uint64_t down = below ? position - *below : UINT64_MAX;
	uint64_t up = above ? *above - position : UINT64_MAX;

	return down > SWITCH_SLACK && up > SWITCH_SLACK ? 0 : down <= up ? -1 : 1;
}

/* How many of the events are a region's own, as users count them: the rest only keep the books. */
static inline size_t count_region_events(const struct event *events, size_t count)
{
	const uint32_t kinds = 1 << EVENT_ENTER | 1 << EVENT_COUNT | 1 << EVENT_RETURN |
			       1 << EVENT_RESUME | 1 << EVENT_SPAN_BEGIN | 1 << EVENT_SPAN_END |
			       1 << EVENT_COUNTER | 1 << EVENT_VALUE;
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		found += kinds >> events[i].kind & 1;
	return found;
}
