#include "model/discard.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void on_begin(struct sink *sink, const struct run *run)
{
}

static void on_region(struct sink *sink, uint32_t id, const struct region *region)
{
}

static void on_thread(struct sink *sink, uint32_t id, const struct thread_info *thread)
{
}

static void on_events(struct sink *sink, const struct event *events, size_t count)
{
}

static void on_note(struct sink *sink, const struct note *note)
{
}

static void on_anchor(struct sink *sink, const struct anchor *anchor)
{
}

static void on_progress(struct sink *sink, const struct progress *progress)
{
}

struct sink *sink_discard(void)
{
	static struct sink sink = { on_begin, on_region, on_thread,  on_events,
				    on_note,  on_anchor, on_progress };

	return &sink;
}
