/*
 * Writing a record. There is a ring for each processor, so threads do not contend. The time is
 * taken before the space is reserved: merging the rings by time then keeps every thread in order,
 * also one that is preempted in here and moves to another processor.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "records.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	unsigned int ptrace;
	int pid, tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long sas_ss_sp, sas_ss_size;
};
#pragma clang attribute pop

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_RINGS);
	__type(key, __u32);
	__array(values, struct ring);
} rings SEC(".maps");

/* Of enum process_flag, by process id in our namespace. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__type(key, __u32);
	__type(value, __u32);
} processes SEC(".maps");

const volatile __u32 ring_mask;
const volatile __u32 nested_namespace;

/* Our namespace, as spent_locate() finds it. */
__u32 namespace_level;
__u64 own_namespace;
/* The reader is woken when a ring fills past this, and otherwise polls. */
__u32 wake_bytes;
__u32 losses[LOSS_SLOTS];
__u64 lost_records;

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
	return (void *)pid + bpf_core_field_offset(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* Not inlined: it needs stack, and each frame must stay small. */
static __noinline __u32 nested_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, namespace_level);

	if (BPF_CORE_READ(pid, level) < namespace_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != own_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* The process id above the thread id. Tasks outside our namespace have 0. */
static __noinline __u64 ids_of(struct task_struct *task)
{
	if (!nested_namespace)
		return (__u64)BPF_CORE_READ(task, tgid) << 32 | (__u32)BPF_CORE_READ(task, pid);
	return (__u64)nested_id(BPF_CORE_READ(task, group_leader)) << 32 | nested_id(task);
}

static __always_inline __u64 ids_of_current(struct task_struct *task)
{
	return nested_namespace ? ids_of(task) : (__u64)task->tgid << 32 | (__u32)task->pid;
}

static __always_inline __u64 current_ids(void)
{
	return ids_of_current(bpf_get_current_task_btf());
}

static __always_inline __u32 process_flags(__u64 ids)
{
	__u32 pid = ids >> 32;
	__u32 *flags = bpf_map_lookup_elem(&processes, &pid);

	return flags ? *flags : 0;
}

struct slot {
	void *ring;
	__u64 ids, time, size;
};

/*
 * `size` must be a constant. The caller tests the result exactly once, and goes on to either
 * record_lose() or record_stamp(): Linux 6.1 forgets that a record is not NULL, and would take a
 * second test for a leak.
 */
static __always_inline void *record_reserve(struct slot *slot, __u64 ids, __u64 size)
{
	__u32 index = bpf_get_smp_processor_id() & ring_mask;

	*slot = (struct slot){ bpf_map_lookup_elem(&rings, &index), ids, bpf_ktime_get_ns(), size };
	return slot->ring ? bpf_ringbuf_reserve(slot->ring, size, 0) : NULL;
}

static __always_inline void record_lose(const struct slot *slot)
{
	__sync_fetch_and_add(&losses[slot->ids % LOSS_SLOTS], 1);
	__sync_fetch_and_add(&lost_records, 1);
}

/* Asking is a helper call, so in a large ring, where the moment is not critical, few records do. */
static __always_inline int passes_wake_level(const struct slot *slot)
{
	__u64 margin = slot->size + BPF_RINGBUF_HDR_SZ;

	if (wake_bytes >= 1U << 20) {
		if (slot->time & 0x1c0)
			return 0;
		margin *= 64;
	}
	return bpf_ringbuf_query(slot->ring, BPF_RB_AVAIL_DATA) - wake_bytes < margin;
}

static __always_inline void record_stamp(struct record *record, const struct slot *slot, __u8 kind)
{
	record->time = slot->time;
	record->tid = (__u32)slot->ids;
	record->pid = slot->ids >> 32;
	record->losses = losses[slot->ids % LOSS_SLOTS];
	record->kind = kind;
	record->words = 0;
	record->wake = passes_wake_level(slot);
}

static __always_inline void record_submit(struct record *record)
{
	bpf_ringbuf_submit(record, record->wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
