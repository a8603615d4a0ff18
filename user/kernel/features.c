#include "kernel/features.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/links.h"
#include "model/error.h"

struct privileges features_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, data);
	uint64_t held = (uint64_t)data[1].effective << 32 | data[0].effective;
	bool sys_admin = held >> CAP_SYS_ADMIN & 1;

	return (struct privileges){
		.bpf = sys_admin || held >> CAP_BPF & 1,
		.perfmon = sys_admin || held >> CAP_PERFMON & 1,
		.sys_admin = sys_admin,
		.sys_ptrace = held >> CAP_SYS_PTRACE & 1,
	};
}

bool features_have_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0;
}

static int load_empty_program(void)
{
	const struct bpf_insn instructions[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = LINK_ATTACH_TYPE);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, "spent_feature", "Dual MIT/GPL", instructions,
			     G_N_ELEMENTS(instructions), &options);
}

/* A directory can hold no probe, so this attaches nothing: only the error tells. */
static int error_of_link(int program, pid_t pid)
{
	const uint64_t offset = 0;
	const struct link_sites sites = { .offsets = &offset, .count = 1 };

	return link_create(program, "/", pid, &sites) < 0 ? errno : 0;
}

bool features_have_links(void)
{
	int program = load_empty_program();

	if (program < 0)
		return false;
	/* The fix that made the filter cover all threads also refuses a negative pid. */
	bool have =
		error_of_link(program, getpid()) == EBADF && error_of_link(program, -1) == EINVAL;

	close(program);
	return have;
}

bool features_require(GError **error)
{
	struct privileges held = features_privileges();

	if (!held.bpf || !held.perfmon)
		return fail(error, ERROR_PRIVILEGE,
			    "tracing needs %s, which this process lacks\n"
			    "  run it with sudo; `spent check` shows what is allowed",
			    held.bpf	   ? "CAP_PERFMON"
			    : held.perfmon ? "CAP_BPF"
					   : "CAP_BPF and CAP_PERFMON");
	int program = load_empty_program();

	if (program < 0)
		return fail(error, errno == EPERM ? ERROR_PRIVILEGE : ERROR_UNSUPPORTED,
			    "the kernel refuses BPF programs on uprobes: %s\n"
			    "  CAP_BPF and CAP_PERFMON count only in the first user namespace, "
			    "and a seccomp filter must allow bpf()",
			    g_strerror(errno));
	close(program);
	if (!features_have_btf())
		return fail(error, ERROR_UNSUPPORTED,
			    "cannot read /sys/kernel/btf/vmlinux\n"
			    "  mount /sys, and use a kernel built with CONFIG_DEBUG_INFO_BTF");
	if (!held.sys_admin && !features_have_links())
		return fail(error, ERROR_PRIVILEGE,
			    "this kernel has only perf uprobes, which need CAP_SYS_ADMIN\n"
			    "  run it with sudo");
	return true;
}
