#include "capture/outlet.h"

#include "capture/clock.h"
#include "capture/work.h"
#include "model/units.h"

#define PROGRESS_INTERVAL (100 * NS_PER_MS)
#define ANCHOR_INTERVAL (1000 * NS_PER_MS)
#define MAX_HISTORY 4096
#define MAX_BLIND_NOTES 1000

static void clear_note(gpointer data)
{
	struct note *note = data;

	g_free((char *)note->name);
	g_free((char *)note->module);
	g_free((char *)note->text);
}

void outlet_init(struct outlet *outlet)
{
	outlet->region_units = g_ptr_array_new();
	outlet->tap_regions = g_array_new(FALSE, TRUE, sizeof(struct region));
	g_array_set_clear_func(outlet->tap_regions, (GDestroyNotify)region_deinit);
	outlet->early_notes = g_array_new(FALSE, FALSE, sizeof(struct note));
	g_array_set_clear_func(outlet->early_notes, clear_note);
}

void outlet_deinit(struct outlet *outlet)
{
	g_ptr_array_unref(outlet->region_units);
	g_array_unref(outlet->tap_regions);
	g_array_unref(outlet->early_notes);
}

/* Ties the drain's position to the wall clock. */
static struct anchor anchor_now(const struct capture *capture)
{
	struct anchor anchor = clock_anchor(capture->position + (uint64_t)capture->clock_offset);

	anchor.time_ns = outlet_time(&capture->outlet, capture->position);
	return anchor;
}

void outlet_start(struct capture *capture)
{
	struct outlet *outlet = &capture->outlet;
	struct sink *sink = capture->options.sink;

	outlet->started = true;
	outlet->zero = outlet->anchor_at = capture->position;
	outlet->lost_before = programs_lost(capture->programs);
	outlet->progress = (struct progress){ 0 };
	work_reset(capture);
	sink->begin(sink,
		    &(struct run){
			    .anchor = anchor_now(capture),
			    .start_monotonic_ns = outlet->zero + (uint64_t)capture->clock_offset,
			    .host = g_get_host_name(),
			    .target = capture->target_name,
			    .max_overhead = capture->options.max_overhead,
			    .cpu_time = capture->options.cpu_time,
			    .scoped = capture->scope != NULL,
		    });
	for (guint i = 0; i < outlet->early_notes->len; i++)
		sink->note(sink, &g_array_index(outlet->early_notes, struct note, i));
	g_array_set_size(outlet->early_notes, 0);
	for (guint i = 0; i < capture->plan.units->len; i++) {
		struct unit *unit = capture->plan.units->pdata[i];

		if (unit->live->state != UNIT_WATCHED)
			outlet_unit_event(capture, unit, EVENT_PAUSE);
	}
}

void outlet_flush(struct capture *capture)
{
	struct outlet *outlet = &capture->outlet;

	if (!outlet->count)
		return;
	capture->options.sink->events(capture->options.sink, outlet->events, outlet->count);
	outlet->progress.recorded += count_region_events(outlet->events, outlet->count);
	outlet->count = 0;
}

static void deliver_progress(struct capture *capture)
{
	struct outlet *outlet = &capture->outlet;
	struct progress *progress = &outlet->progress;

	outlet_flush(capture);
	work_update(capture);
	outlet->progress_at = capture->position;
	progress->time_ns = outlet_time(outlet, capture->position);
	progress->overhead =
		MIN(1.0, (double)outlet->greatest_cost_ns / (double)MAX(progress->time_ns, 1));
	capture->options.sink->progress(capture->options.sink, progress);
}

void outlet_step(struct capture *capture)
{
	struct outlet *outlet = &capture->outlet;

	if (!outlet->started)
		return;
	outlet_flush(capture);
	outlet->progress.lost = programs_lost(capture->programs) - outlet->lost_before;
	if (capture->position - outlet->anchor_at >= ANCHOR_INTERVAL) {
		struct anchor anchor = anchor_now(capture);

		outlet->anchor_at = capture->position;
		capture->options.sink->anchor(capture->options.sink, &anchor);
	}
	if (capture->position - outlet->progress_at >= PROGRESS_INTERVAL)
		deliver_progress(capture);
}

void outlet_thread(struct capture *capture, struct thread *thread)
{
	GArray *free_ids = capture->free_thread_ids;
	const struct thread_info info = { thread->process->pid, (int32_t)thread->tid, thread->name,
					  thread->process->name };

	/* The id's last owner may have events in the batch. */
	outlet_flush(capture);
	if (thread->id == NO_THREAD && free_ids->len) {
		thread->id = g_array_index(free_ids, uint32_t, free_ids->len - 1);
		g_array_set_size(free_ids, free_ids->len - 1);
	} else if (thread->id == NO_THREAD) {
		thread->id = capture->thread_ids++;
	}
	capture->options.sink->thread(capture->options.sink, thread->id, &info);
}

static void add_event(struct capture *capture, struct event event, uint32_t region)
{
	struct outlet *outlet = &capture->outlet;

	event.region = region;
	event.thread = NO_THREAD;
	outlet->events[outlet->count++] = event;
	if (outlet->count == EVENT_BATCH)
		outlet_flush(capture);
}

static void describe(struct capture *capture, uint32_t id)
{
	const struct unit *unit = capture->outlet.region_units->pdata[id];
	struct region region = id == unit->live->region ? unit->region
							: g_array_index(capture->outlet.tap_regions,
									struct region, id);

	region.exact_overhead = unit->region.exact_overhead;
	capture->options.sink->region(capture->options.sink, id, &region);
}

uint32_t outlet_region(struct capture *capture, struct unit *unit, const struct region *region)
{
	struct outlet *outlet = &capture->outlet;
	struct unit_live *live = unit->live;
	uint32_t id = outlet->region_units->len;

	g_ptr_array_add(outlet->region_units, unit);
	if (region) {
		g_array_set_size(outlet->tap_regions, id + 1);
		region_copy(&g_array_index(outlet->tap_regions, struct region, id), region);
		if (!live->regions)
			live->regions = g_array_new(FALSE, FALSE, sizeof(id));
		g_array_append_val(live->regions, id);
	} else {
		live->region = id;
	}
	describe(capture, id);
	for (guint i = 0; live->history && i < live->history->len; i++)
		add_event(capture, g_array_index(live->history, struct event, i), id);
	if (!region)
		g_clear_pointer(&live->history, g_array_unref);
	return id;
}

void outlet_update(struct capture *capture, struct unit *unit)
{
	const struct unit_live *live = unit->live;

	if (live->region != NO_REGION)
		describe(capture, live->region);
	for (guint i = 0; live->regions && i < live->regions->len; i++)
		describe(capture, g_array_index(live->regions, uint32_t, i));
}

/* The oldest windows go first, and count as part of one long pause. */
static void remember(struct unit_live *live, const struct event *event)
{
	if (!live->history)
		live->history = g_array_new(FALSE, FALSE, sizeof(*event));
	if (live->history->len == MAX_HISTORY)
		g_array_remove_range(live->history, 1, MAX_HISTORY / 2);
	g_array_append_vals(live->history, event, 1);
}

static void tell_regions(struct capture *capture, struct unit *unit, struct event event)
{
	struct unit_live *live = unit->live;

	if (!capture->outlet.started)
		return;
	event.time_ns = outlet_time(&capture->outlet, capture->position);
	if (live->region != NO_REGION)
		add_event(capture, event, live->region);
	else if (event.kind != EVENT_FORGET)
		remember(live, &event);
	for (guint i = 0; live->regions && i < live->regions->len; i++)
		add_event(capture, event, g_array_index(live->regions, uint32_t, i));
}

void outlet_unit_event(struct capture *capture, struct unit *unit, enum event_kind kind)
{
	work_update(capture);
	tell_regions(capture, unit,
		     (struct event){ .kind = kind,
				     .value = kind == EVENT_FORGET
						      ? 0
						      : capture->outlet.progress.stolen_ns });
}

void outlet_window_length(struct capture *capture, struct unit *unit, uint64_t net_ns,
			  enum window_clock clock)
{
	tell_regions(
		capture, unit,
		(struct event){ .kind = EVENT_WINDOW_LENGTH, .value = net_ns, .flags = clock });
}

void outlet_forget_token(struct capture *capture, uint64_t token)
{
	const struct event event = { .kind = EVENT_FORGET,
				     .time_ns = outlet_time(&capture->outlet, capture->position),
				     .value = token };

	add_event(capture, event, NO_REGION);
}

void outlet_note(struct capture *capture, const struct note *note)
{
	struct outlet *outlet = &capture->outlet;
	struct sink *sink = capture->options.sink;
	struct note copy = *note;

	if (note->kind == NOTE_BLIND && (!outlet->started || outlet->blind_notes > MAX_BLIND_NOTES))
		return;
	if (note->kind == NOTE_BLIND && outlet->blind_notes++ == MAX_BLIND_NOTES)
		copy = (struct note){
			.kind = NOTE_ADVICE,
			.text = "More processes or libraries than are listed ran for a "
				"moment without probes."
		};
	if (outlet->started) {
		sink->note(sink, &copy);
		return;
	}
	copy.name = g_strdup(note->name);
	copy.module = g_strdup(note->module);
	copy.text = g_strdup(note->text);
	g_array_append_val(outlet->early_notes, copy);
}

void outlet_advise(struct capture *capture, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	outlet_note(capture, &(struct note){ .kind = NOTE_ADVICE, .text = text });
}

void outlet_finish(struct capture *capture)
{
	struct outlet *outlet = &capture->outlet;

	for (uint32_t id = 0; id < outlet->region_units->len; id++) {
		struct unit *unit = outlet->region_units->pdata[id];

		if (id == unit->live->region)
			plan_describe_source(unit->module, &unit->region);
		if (id == unit->live->region || unit->region.exact_overhead > 0)
			describe(capture, id);
	}
	outlet->progress.final = true;
	deliver_progress(capture);
}
