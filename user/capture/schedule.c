#include "capture/schedule.h"

#include "capture/outlet.h"
#include "capture/threads.h"

/* A record, and the tracepoint around it. */
#define RECORD_COST_NS 100

static const enum cpu_state state_after[] = {
	[SCHEDULE_RUNS] = CPU_RUNNING,	  [SCHEDULE_PREEMPTED] = CPU_RUNNABLE,
	[SCHEDULE_BLOCKS] = CPU_BLOCKED,  [SCHEDULE_WOKEN] = CPU_RUNNABLE,
	[SCHEDULE_CHARGED] = CPU_RUNNING,
};

static uint64_t growth(uint64_t *total, uint64_t now)
{
	uint64_t before = MIN(*total, now);

	*total = now;
	return now - before;
}

static void change_state(struct capture *capture, struct thread *thread, uint64_t time,
			 struct event event)
{
	thread->schedule.state = event.flags;
	thread->last_time = MAX(thread->last_time, time);
	event.kind = EVENT_CPU;
	event.region = NO_REGION;
	/* A thread that has made no traced call has nothing to charge. */
	if (thread->id == NO_THREAD)
		return;
	thread->cost_ns += RECORD_COST_NS;
	capture->outlet.greatest_cost_ns = MAX(capture->outlet.greatest_cost_ns, thread->cost_ns);
	outlet_event(capture, thread, event);
}

static void follow(struct capture *capture, struct thread *thread,
		   const struct schedule_record *report)
{
	struct thread_schedule *schedule = &thread->schedule;
	enum schedule change = report->record.site;
	uint64_t time = report->record.time;
	uint64_t ran_ns = growth(&schedule->run_ns, report->run_ns);

	/*
	 * A switch to the thread is reported by the task before it, and a kernel may not run our
	 * program there. The thread's own total then tells when it got the CPU.
	 */
	if (schedule->state != CPU_RUNNING && change != SCHEDULE_RUNS && change != SCHEDULE_WOKEN)
		change_state(capture, thread, time - MIN(time, ran_ns),
			     (struct event){ .flags = CPU_RUNNING });
	change_state(capture, thread, time,
		     (struct event){ .flags = state_after[change],
				     .value = growth(&schedule->user_ns, report->user_ns),
				     .frame = growth(&schedule->system_ns, report->system_ns) });
}

void schedule_decode(struct capture *capture, const struct schedule_record *report)
{
	const struct record *record = &report->record;
	struct thread *thread = thread_find(capture, record);

	if (!thread)
		return;
	if (thread->losses != record->losses) {
		thread->losses = record->losses;
		thread_lost_events(capture, thread);
	}
	/* A thread that is about to block can be woken before it has. */
	if (thread->schedule.known && thread->schedule.state != CPU_BLOCKED &&
	    record->site == SCHEDULE_WOKEN)
		return;
	if (!thread->schedule.known)
		thread->schedule = (struct thread_schedule){ true, CPU_RUNNING, report->user_ns,
							     report->system_ns, report->run_ns };
	follow(capture, thread, report);
}
