#include "capture/auto/tally.h"

#include "model/discard.h"

struct row {
	char *module, *name;
	struct count count; /* its time is up to `since_ns` */
	uint64_t since_ns;
	bool paused;
};

struct track {
	GArray *stack; /* the entries of its open calls */
	enum cpu_state state;
	uint64_t since_ns, state_ns[CPU_BLOCKED + 1];
};

struct tally {
	struct sink sink;
	GArray *rows;	/* by region */
	GArray *tracks; /* by thread */
	uint64_t events;
};

static void clear_row(void *data)
{
	struct row *row = data;

	g_free(row->module);
	g_free(row->name);
}

static void clear_track(void *data)
{
	g_array_unref(((struct track *)data)->stack);
}

static void on_region(struct sink *sink, uint32_t id, const struct region *region)
{
	GArray *rows = ((struct tally *)sink)->rows;
	struct row row = { .module = g_strdup(region->module), .name = g_strdup(region->name) };

	if (id == rows->len)
		g_array_append_val(rows, row);
	else
		clear_row(&row);
}

static uint64_t watched_ns(const struct row *row, uint64_t now_ns)
{
	return row->count.watched_ns + (row->paused ? 0 : now_ns - MIN(now_ns, row->since_ns));
}

static struct track *track_of(struct tally *tally, uint32_t thread)
{
	while (tally->tracks->len <= thread) {
		struct track track = { .stack = g_array_new(false, false, sizeof(struct event)),
				       .state = CPU_BLOCKED };

		g_array_append_val(tally->tracks, track);
	}
	return &g_array_index(tally->tracks, struct track, thread);
}

static void follow_state(struct track *track, const struct event *event)
{
	track->state_ns[track->state] += event->time_ns - MIN(event->time_ns, track->since_ns);
	track->since_ns = event->time_ns;
	track->state = event->kind == EVENT_CPU ? event->flags : CPU_BLOCKED;
}

/* A call at the same frame goes on only through a tail call. */
static bool ends(const struct event *event, const struct event *entry)
{
	if (event->kind == EVENT_THREAD_END || event->kind == EVENT_LOST)
		return true;
	if (entry->frame != event->frame)
		return entry->frame < event->frame;
	return event->kind != EVENT_ENTER || event->region == entry->region;
}

static void follow_stack(GArray *stack, const struct event *event)
{
	while (stack->len && ends(event, &g_array_index(stack, struct event, stack->len - 1)))
		g_array_set_size(stack, stack->len - 1);
	if (event->kind == EVENT_ENTER)
		g_array_append_vals(stack, event, 1);
}

static void count_event(struct row *row, const struct event *event)
{
	row->count.calls += event->kind == EVENT_ENTER || event->kind == EVENT_COUNT;
	if (event->kind != EVENT_PAUSE && event->kind != EVENT_WATCH)
		return;
	row->count.watched_ns = watched_ns(row, event->time_ns);
	row->since_ns = event->time_ns;
	row->paused = event->kind == EVENT_PAUSE;
}

static void on_events(struct sink *sink, const struct event *events, size_t count)
{
	const unsigned moves = 1 << EVENT_ENTER | 1 << EVENT_RETURN | 1 << EVENT_RESUME |
			       1 << EVENT_UNWIND | 1 << EVENT_LOST | 1 << EVENT_THREAD_END;
	struct tally *tally = (struct tally *)sink;

	tally->events += count;
	for (const struct event *event = events; event < events + count; event++) {
		if (event->region < tally->rows->len)
			count_event(&g_array_index(tally->rows, struct row, event->region), event);
		if (event->thread == NO_THREAD)
			continue;
		if (moves & 1 << event->kind)
			follow_stack(track_of(tally, event->thread)->stack, event);
		if (event->kind == EVENT_CPU || event->kind == EVENT_THREAD_END)
			follow_state(track_of(tally, event->thread), event);
	}
}

struct tally *tally_create(void)
{
	struct tally *tally = g_new(struct tally, 1);

	*tally = (struct tally){
		.sink = *sink_discard(),
		.rows = g_array_new(false, false, sizeof(struct row)),
		.tracks = g_array_new(false, false, sizeof(struct track)),
	};
	tally->sink.region = on_region;
	tally->sink.events = on_events;
	g_array_set_clear_func(tally->rows, clear_row);
	g_array_set_clear_func(tally->tracks, clear_track);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	g_array_unref(tally->rows);
	g_array_unref(tally->tracks);
	g_free(tally);
}

struct sink *tally_sink(struct tally *tally)
{
	return &tally->sink;
}

static void each_open_call(void *owner, open_call_fn *visit, void *data)
{
	const GArray *tracks = ((const struct tally *)owner)->tracks;

	for (guint i = 0; i < tracks->len; i++) {
		const GArray *stack = g_array_index(tracks, struct track, i).stack;

		for (guint j = 0; j < stack->len; j++) {
			const struct event *entry = &g_array_index(stack, struct event, j);

			visit(data, entry->region, entry->time_ns, entry->value);
		}
	}
}

struct open_calls tally_open_calls(struct tally *tally)
{
	return (struct open_calls){ each_open_call, tally };
}

uint64_t tally_events(const struct tally *tally)
{
	return tally->events;
}

struct count tally_count(const struct tally *tally, const char *module, const char *name,
			 uint64_t now_ns)
{
	struct count sum = { 0 };

	for (guint i = 0; i < tally->rows->len; i++) {
		const struct row *row = &g_array_index(tally->rows, struct row, i);

		if (g_strcmp0(row->name, name) || g_strcmp0(row->module, module))
			continue;
		sum.calls += row->count.calls;
		sum.watched_ns = MAX(sum.watched_ns, watched_ns(row, now_ns));
	}
	return sum;
}

double tally_waiting_share(const struct tally *tally, uint64_t now_ns)
{
	struct track busiest = { 0 };

	for (guint i = 0; i < tally->tracks->len; i++) {
		struct track track = g_array_index(tally->tracks, struct track, i);

		follow_state(&track, &(struct event){ .time_ns = now_ns });
		if (track.state_ns[CPU_RUNNING] > busiest.state_ns[CPU_RUNNING])
			busiest = track;
	}
	return (double)busiest.state_ns[CPU_RUNNABLE] / (double)MAX(now_ns, 1);
}
