/* Stamps probe hits and the traced processes' lives into the rings. User space does the rest. */
#include "cpu_time.bpf.h"
#include "fetch.bpf.h"
#include "ring.bpf.h"
#include "x86_64.bpf.h"

#define SIGSTOP 19

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Reading the stack is a tenth of a hit's price, and this ends it without a new link. */
__u8 muted_windows[MUTABLE_SITES];

static __always_inline int reads_window(union cookie cookie)
{
	__u32 site = cookie.site;

	return cookie.window && !(muted_windows[site % MUTABLE_SITES] && site < MUTABLE_SITES);
}

static __always_inline void describe_hit(struct record *record, const struct registers *registers,
					 union cookie cookie, const struct task_struct *task)
{
	record->sp = registers->sp;
	record->bp = registers->bp;
	record->flags = (__u16)registers->flags;
	record->site = cookie.site;
	record->generation = cookie.generation;
	record->on_signal_stack = record->sp - task->sas_ss_sp < task->sas_ss_size;
}

static __always_inline void read_window(struct window_record *window, union cookie cookie)
{
	const __u64 *from = (const __u64 *)window->record.sp + cookie.window_at;

	if (!bpf_probe_read_user(window->stack, sizeof(window->stack), from))
		window->record.words = STACK_WORDS;
	else if (!bpf_probe_read_user(window->stack, sizeof(window->stack[0]), from))
		window->record.words = 1;
}

/* If we are killed, ptrace ends before the links do, and nobody would swallow the signal. */
static __noinline int hold_thread(__u64 ids)
{
	if (process_flags(ids) & PROCESS_HELD && bpf_get_current_task_btf()->ptrace)
		bpf_send_signal_thread(SIGSTOP);
	return 0;
}

SEC("uprobe")
int spent_hit(struct registers *registers)
{
	union cookie cookie = { .value = bpf_get_attach_cookie(registers) };
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 ids = ids_of_current(task);
	struct slot slot;

	if (cpu_time)
		report_charges(ids);
	if (reads_window(cookie)) {
		struct window_record *window = record_reserve(&slot, ids, sizeof(*window));

		if (window) {
			record_stamp(&window->record, &slot, RECORD_WINDOW);
			describe_hit(&window->record, registers, cookie, task);
			read_window(window, cookie);
			record_submit(&window->record);
		} else {
			record_lose(&slot);
		}
	} else {
		struct record *record = record_reserve(&slot, ids, sizeof(*record));

		if (record) {
			record_stamp(record, &slot, RECORD_HIT);
			describe_hit(record, registers, cookie, task);
			record->wake |= cookie.hold;
			record_submit(record);
		} else {
			record_lose(&slot);
		}
	}
	if (cookie.hold)
		hold_thread(ids);
	return 0;
}

/* Returns whether it should be done again. The decoder passes over a record of site 0. */
static __always_inline int submit_fetch(struct registers *registers, struct fetching *fetching,
					const int has_text)
{
	union cookie cookie = { .value = bpf_get_attach_cookie(registers) };
	struct slot slot;
	/* A string may start anywhere in the first half of `text`. */
	struct fetch_record *record = record_reserve(
		&slot, current_ids(), sizeof(*record) + (has_text ? 2UL * TEXT_BYTES : 0));

	if (!record) {
		record_lose(&slot);
		return 0;
	}
	record_stamp(&record->window.record, &slot, RECORD_FETCH);
	describe_hit(&record->window.record, registers, cookie, bpf_get_current_task_btf());
	if (cookie.window)
		read_window(&record->window, cookie);
	record->valid = 0;
	record->text_used = 0;
	fetching->record = record;
	bpf_loop(fetching->list->count, read_one, fetching, 0);
	if (has_text)
		bpf_loop(fetching->list->count, read_text, fetching, 0);
	int again = !fetching->touched && record->valid + 1 != 1U << fetching->list->count;

	if (again)
		record->window.record.site = 0;
	record_submit(&record->window.record);
	return again;
}

/* Two copies, so that the verifier knows the record's size in each. */
static __noinline int submit_with_text(struct registers *registers, struct fetching *fetching)
{
	return submit_fetch(registers, fetching, 1);
}

static __noinline int submit_without_text(struct registers *registers, struct fetching *fetching)
{
	return submit_fetch(registers, fetching, 0);
}

static __always_inline int submit_once(struct registers *registers, struct fetching *fetching)
{
	return fetching->list->has_text ? submit_with_text(registers, fetching)
					: submit_without_text(registers, fetching);
}

SEC("uprobe.s")
int spent_fetch(struct registers *registers)
{
	union cookie cookie = { .value = bpf_get_attach_cookie(registers) };
	__u32 index = cookie.fetch_list;
	const struct fetch_list *list = bpf_map_lookup_elem(&fetch_lists, &index);
	struct fetching fetching = { .registers = registers, .list = list };

	if (!list)
		return 0;
	if (!submit_once(registers, &fetching))
		return 0;
	bpf_loop(list->count, touch_one, &fetching, 0);
	fetching.touched = 1;
	submit_once(registers, &fetching);
	return 0;
}

static __always_inline void announce(__u64 ids, __u8 kind, __u32 subject)
{
	struct slot slot;
	struct record *record = record_reserve(&slot, ids, sizeof(*record));

	if (!record) {
		record_lose(&slot);
		return;
	}
	record_stamp(record, &slot, kind);
	record->site = subject;
	record->wake = 1;
	record_submit(record);
}

static __always_inline void announce_name(__u64 ids, __u8 kind, const char *name)
{
	if (!process_flags(ids))
		return;
	struct slot slot;
	struct name_record *named = record_reserve(&slot, ids, sizeof(*named));

	if (!named) {
		record_lose(&slot);
		return;
	}
	record_stamp(&named->record, &slot, kind);
	if (name)
		bpf_probe_read_kernel_str(named->name, sizeof(named->name), name);
	else
		bpf_get_current_comm(named->name, sizeof(named->name));
	record_submit(&named->record);
}

SEC("raw_tp/sched_process_fork")
int spent_fork(struct bpf_raw_tracepoint_args *context)
{
	__u64 ids = current_ids();
	__u32 flags = process_flags(ids);

	if (!flags)
		return 0;
	__u32 child = ids_of((void *)context->args[1]) >> 32;

	if (child == ids >> 32)
		return 0;
	if (flags & PROCESS_FOLLOWED)
		bpf_map_update_elem(&processes, &child, &flags, BPF_ANY);
	announce(ids, RECORD_FORK, child);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int spent_exec(struct bpf_raw_tracepoint_args *context)
{
	__u64 ids = current_ids();

	if (process_flags(ids))
		announce(ids, RECORD_EXEC, 0);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int spent_exit(struct bpf_raw_tracepoint_args *context)
{
	announce_name(current_ids(), RECORD_EXIT, NULL);
	return 0;
}

SEC("raw_tp/task_rename")
int spent_rename(struct bpf_raw_tracepoint_args *context)
{
	announce_name(ids_of((void *)context->args[0]), RECORD_RENAME,
		      (const char *)context->args[1]);
	return 0;
}

/* Run once by the tracer itself, to learn its own namespace. */
SEC("raw_tp")
int spent_locate(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	namespace_level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, namespace_level);

	own_namespace = (__u64)BPF_CORE_READ(upid, ns);
	return 0;
}
