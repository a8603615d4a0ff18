#include "model/tee.h"

#define BOTH(method, ...) \
	do { \
		struct tee *tee = (struct tee *)sink; \
		tee->first->method(tee->first, __VA_ARGS__); \
		tee->second->method(tee->second, __VA_ARGS__); \
	} while (0)

static void tee_begin(struct sink *sink, const struct run *run)
{
	BOTH(begin, run);
}

static void tee_region(struct sink *sink, uint32_t id, const struct region *region)
{
	BOTH(region, id, region);
}

static void tee_thread(struct sink *sink, uint32_t id, const struct thread_info *thread)
{
	BOTH(thread, id, thread);
}

static void tee_events(struct sink *sink, const struct event *events, size_t count)
{
	BOTH(events, events, count);
}

static void tee_note(struct sink *sink, const struct note *note)
{
	BOTH(note, note);
}

static void tee_anchor(struct sink *sink, const struct anchor *anchor)
{
	BOTH(anchor, anchor);
}

static void tee_progress(struct sink *sink, const struct progress *progress)
{
	BOTH(progress, progress);
}

struct sink *tee_init(struct tee *tee, struct sink *first, struct sink *second)
{
	*tee = (struct tee){
		.sink = { tee_begin, tee_region, tee_thread, tee_events, tee_note, tee_anchor,
			  tee_progress },
		.first = first,
		.second = second,
	};
	return &tee->sink;
}
