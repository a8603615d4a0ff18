/* The usual way to time a function with uprobes, made as cheap as that way allows. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define MOST_FUNCTIONS 65536

struct total {
	__u64 calls, ns;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_FUNCTIONS);
	__type(key, __u64);
	__type(value, __u64);
} starts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MOST_FUNCTIONS);
	__type(key, __u32);
	__type(value, struct total);
} totals SEC(".maps");

SEC("uprobe")
int enter(void *context)
{
	__u32 function = bpf_get_attach_cookie(context);
	__u64 key = bpf_get_current_pid_tgid() << 32 | function, now = bpf_ktime_get_ns();
	struct total *total = bpf_map_lookup_elem(&totals, &function);

	if (total)
		__sync_fetch_and_add(&total->calls, 1);
	bpf_map_update_elem(&starts, &key, &now, BPF_ANY);
	return 0;
}

SEC("uretprobe")
int leave(void *context)
{
	__u32 function = bpf_get_attach_cookie(context);
	__u64 key = bpf_get_current_pid_tgid() << 32 | function;
	__u64 *start = bpf_map_lookup_elem(&starts, &key);
	struct total *total = bpf_map_lookup_elem(&totals, &function);

	if (start && total)
		__sync_fetch_and_add(&total->ns, bpf_ktime_get_ns() - *start);
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
