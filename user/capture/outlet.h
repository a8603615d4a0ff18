/* Everything that a live run tells its sink. Before time zero, events are dropped and notes kept.
 */
#pragma once

#include "capture/engine.h"

void outlet_init(struct outlet *outlet);
void outlet_deinit(struct outlet *outlet);

/* Makes the drain's position time zero. */
void outlet_start(struct capture *capture);
void outlet_flush(struct capture *capture);
/* Delivers progress and a new clock anchor when they are due. */
void outlet_step(struct capture *capture);
/* Completes the regions with their source lines, and delivers the final progress. */
void outlet_finish(struct capture *capture);

/* Gives the thread an id if need be, and tells the sink its name. */
void outlet_thread(struct capture *capture, struct thread *thread);
/* A new region that is paused whenever `unit` is. With NULL, the unit's own. */
uint32_t outlet_region(struct capture *capture, struct unit *unit, const struct region *region);
/* Tells the sink again of the unit's regions, whose `exact_overhead` has changed. */
void outlet_update(struct capture *capture, struct unit *unit);
/* EVENT_PAUSE, EVENT_WATCH or EVENT_FORGET for each region of the unit, at the drain's position. */
void outlet_unit_event(struct capture *capture, struct unit *unit, enum event_kind kind);
void outlet_window_length(struct capture *capture, struct unit *unit, uint64_t net_ns,
			  enum window_clock clock);
void outlet_forget_token(struct capture *capture, uint64_t token);

void outlet_note(struct capture *capture, const struct note *note);
void outlet_advise(struct capture *capture, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline uint64_t outlet_time(const struct outlet *outlet, uint64_t time)
{
	return outlet->started && time > outlet->zero ? time - outlet->zero : 0;
}

/* An event of the thread, at the time of its last record. */
static inline void outlet_event(struct capture *capture, struct thread *thread, struct event event)
{
	struct outlet *outlet = &capture->outlet;

	if (!outlet->started)
		return;
	if (thread->id == NO_THREAD)
		outlet_thread(capture, thread);
	event.time_ns = outlet_time(outlet, thread->last_time);
	event.thread = thread->id;
	event.cost_ns = (uint32_t)MIN(thread->owed_ns, UINT32_MAX);
	thread->owed_ns = 0;
	outlet->events[outlet->count++] = event;
	if (outlet->count == EVENT_BATCH)
		outlet_flush(capture);
}
