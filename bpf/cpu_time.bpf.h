/*
 * --cpu-time: when the traced threads leave a CPU, become runnable and get one, and what the
 * kernel has charged them. These records share the probes' rings, which keeps them in order. The
 * tracepoints fire for the whole host, so others' switches cost one lookup each and no more.
 */
#pragma once

#include "ring.bpf.h"

#define TASK_EXITING 0x4
#define CHARGE_SLOTS 4096

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct sched_entity {
	__u64 sum_exec_runtime;
};

struct task_struct___charged {
	unsigned int flags;
	int pid, tgid;
	__u64 utime, stime;
	struct sched_entity se;
};
#pragma clang attribute pop

const volatile __u32 cpu_time;

/* What was last reported, by thread. Records hold totals, so a collision only repeats one. */
__u64 charges[CHARGE_SLOTS];

static __always_inline __u64 charge_key(__u64 ids, __u64 user_ns, __u64 system_ns)
{
	return user_ns + system_ns + (ids << 32);
}

static __always_inline void report_schedule(const struct task_struct___charged *task, __u64 ids,
					    enum schedule change)
{
	struct slot slot;
	struct schedule_record *report = record_reserve(&slot, ids, sizeof(*report));

	if (!report) {
		record_lose(&slot);
		return;
	}
	record_stamp(&report->record, &slot, RECORD_SCHEDULE);
	report->record.site = change;
	report->user_ns = task->utime;
	report->system_ns = task->stime;
	report->run_ns = task->se.sum_exec_runtime;
	charges[ids % CHARGE_SLOTS] = charge_key(ids, report->user_ns, report->system_ns);
	record_submit(&report->record);
}

/* Before a probe's record: ticks charged since the last one belong to the calls open until now. */
static __noinline int report_charges(__u64 ids)
{
	const struct task_struct___charged *task = (void *)bpf_get_current_task_btf();

	if (charges[ids % CHARGE_SLOTS] != charge_key(ids, task->utime, task->stime))
		report_schedule(task, ids, SCHEDULE_CHARGED);
	return 0;
}

static __always_inline void report_if_traced(const struct task_struct___charged *task,
					     enum schedule change)
{
	__u64 ids = nested_namespace ? ids_of((void *)task)
				     : (__u64)task->tgid << 32 | (__u32)task->pid;

	/* An exiting thread has been reported as ended. */
	if (ids && process_flags(ids) & PROCESS_TRACED && !(task->flags & TASK_EXITING))
		report_schedule(task, ids, change);
}

SEC("tp_btf/sched_switch")
int spent_switch(const __u64 *arguments)
{
	__u64 preempted = arguments[0], state = arguments[3];

	report_if_traced((void *)arguments[1],
			 preempted || !state ? SCHEDULE_PREEMPTED : SCHEDULE_BLOCKS);
	report_if_traced((void *)arguments[2], SCHEDULE_RUNS);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int spent_wakeup(const __u64 *arguments)
{
	report_if_traced((void *)arguments[0], SCHEDULE_WOKEN);
	return 0;
}
