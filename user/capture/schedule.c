#include "capture/schedule.h"

#include "capture/guide.h"
#include "capture/outlet.h"
#include "capture/threads.h"
#include "model/units.h"

/* A record with the tracepoint around it, in emulated probe hits. */
#define RECORD_PRICE (1.0 / 3)
/* Switches cannot be sampled, so they may have only this share of the budget, after a burst. */
#define BUDGET_SHARE 0.5
#define BURST_NS NS_PER_S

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
	if (thread->id != NO_THREAD)
		outlet_event(capture, thread, event);
}

static void stop(struct capture *capture)
{
	programs_stop_cpu_time(capture->programs);
	capture->outlet.progress.cpu_time_ended = true;
	outlet_advise(capture,
		      "Context switches were too frequent to follow within the budget, so time on "
		      "and off the CPU is not told apart. A larger --max-overhead keeps it.");
}

static void charge(struct capture *capture, struct thread *thread, uint64_t time)
{
	struct thread_schedule *schedule = &thread->schedule;
	uint64_t price_ns = (uint64_t)(RECORD_PRICE * capture->plan.options.prices.emulated_ns) + 1;
	double allowed = BUDGET_SHARE * capture->options.max_overhead;

	if (!capture->outlet.started)
		return;
	/* A burst must not make the budget sample the functions, which would not end it. */
	thread_charge(capture, thread, price_ns, schedule->paid_until <= time + BURST_NS / 100);
	schedule->cost_ns += price_ns;
	capture->outlet.greatest_schedule_ns =
		MAX(capture->outlet.greatest_schedule_ns, schedule->cost_ns);
	if (allowed == 0)
		return;
	schedule->paid_until =
		MAX(schedule->paid_until, time) + (uint64_t)((double)price_ns / allowed);
	if (schedule->paid_until > time + BURST_NS)
		stop(capture);
}

double capture_schedule_load(const struct capture *capture)
{
	if (capture->outlet.progress.cpu_time_ended)
		return 1;
	return (double)capture->outlet.greatest_schedule_ns /
	       (double)MAX(capture->outlet.progress.time_ns, BURST_NS / 4);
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

	if (!thread || capture->outlet.progress.cpu_time_ended)
		return;
	thread_check_losses(capture, thread, record);
	if (!thread->schedule.known)
		thread->schedule = (struct thread_schedule){
			.known = true,
			.state = record->site == SCHEDULE_WOKEN ? CPU_BLOCKED : CPU_RUNNING,
			.user_ns = report->user_ns,
			.system_ns = report->system_ns,
			.run_ns = report->run_ns,
		};
	/* A thread that is about to block can be woken before it has. */
	if (record->site != SCHEDULE_WOKEN || thread->schedule.state == CPU_BLOCKED)
		follow(capture, thread, report);
	charge(capture, thread, record->time);
}
