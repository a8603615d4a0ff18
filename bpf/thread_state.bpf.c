/*
 * Reads the user registers of a thread that is off its CPU, without stopping it. /proc shows only
 * two of them, which cannot unwind code that keeps a frame pointer.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "thread_state.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct {
	unsigned int __state;
	int on_cpu;
	unsigned long nvcsw, nivcsw;
};

struct bpf_iter__task {
	struct task_struct *task;
};
#pragma clang attribute pop

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct thread_state state;

SEC("iter/task")
int spent_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task)
		return 0;
	state.switches = task->nvcsw + task->nivcsw;
	state.on_cpu =
		bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
	state.blocked = task->__state != 0;
	state.found = !bpf_probe_read_kernel(state.registers, sizeof(state.registers),
					     (void *)bpf_task_pt_regs(task));
	return 0;
}
