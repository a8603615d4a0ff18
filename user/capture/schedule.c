#include "capture/schedule.h"

#include "capture/outlet.h"
#include "capture/threads.h"

/* A record, and the tracepoint around it. */
#define RECORD_COST_NS 100

static enum cpu_state state_after(enum schedule change)
{
	return change == SCHEDULE_RUNS	   ? CPU_RUNNING
	       : change == SCHEDULE_BLOCKS ? CPU_BLOCKED
					   : CPU_RUNNABLE;
}

static uint64_t growth(uint64_t *total, uint64_t now)
{
	uint64_t before = MIN(*total, now);

	*total = now;
	return now - before;
}

void schedule_decode(struct capture *capture, const struct record *record)
{
	struct thread *thread = thread_find(capture, record);

	if (!thread)
		return;
	if (thread->losses != record->losses) {
		thread->losses = record->losses;
		thread_lost_events(capture, thread);
	}

	struct thread_schedule *schedule = &thread->schedule;

	/* A thread that is about to block can be woken before it has. */
	if (record->site == SCHEDULE_WOKEN && schedule->known && schedule->state != CPU_BLOCKED)
		return;
	if (!schedule->known)
		*schedule =
			(struct thread_schedule){ .user_ns = record->sp, .system_ns = record->bp };
	schedule->known = true;
	schedule->state = state_after(record->site);

	struct event event = { .kind = EVENT_CPU,
			       .flags = schedule->state,
			       .region = NO_REGION,
			       .value = growth(&schedule->user_ns, record->sp),
			       .frame = growth(&schedule->system_ns, record->bp) };

	thread->last_time = MAX(thread->last_time, record->time);
	/* A thread that has made no traced call has nothing to charge. */
	if (thread->id == NO_THREAD)
		return;
	thread->cost_ns += RECORD_COST_NS;
	capture->outlet.greatest_cost_ns = MAX(capture->outlet.greatest_cost_ns, thread->cost_ns);
	outlet_event(capture, thread, event);
}
