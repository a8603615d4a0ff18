#include "process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "model/error.h"
#include "model/units.h"
#include "process/procfs.h"

#define KERNEL_THREAD_FLAG 0x00200000

/* An exiting thread gives up its memory first, and its /proc files are empty from then on. */
static bool has_memory(pid_t tid)
{
	g_autofree char *sizes = procfs_read(tid, "statm", NULL);

	return sizes && sizes[0] > '0';
}

pid_t process_live_thread(pid_t pid)
{
	if (has_memory(pid))
		return pid;

	g_autoptr(GArray) threads = process_threads(pid);

	for (guint i = 0; i < threads->len; i++)
		if (has_memory(g_array_index(threads, pid_t, i)))
			return g_array_index(threads, pid_t, i);
	return 0;
}

static bool check_procfs(GError **error)
{
	g_autofree char *shown = g_file_read_link("/proc/self", NULL);
	g_autofree char *own = g_strdup_printf("%d", getpid());

	if (g_strcmp0(shown, own) == 0)
		return true;
	return fail(error, ERROR_UNSUPPORTED,
		    "/proc does not show this PID namespace\n"
		    "  mount it with `mount -t proc proc /proc`");
}

static bool check_listed(pid_t pid, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int cause = errno;

	if (fd >= 0)
		return close(fd) == 0;
	if (cause != ENOENT && cause != ESRCH)
		return fail(error, cause == EMFILE ? ERROR_LIMIT : ERROR_SYSTEM,
			    "cannot read %s: %s", path, g_strerror(cause));
	if (pid > 0 && kill(pid, 0) && errno == EPERM)
		return fail(error, ERROR_PRIVILEGE,
			    "/proc hides process %d from this user\n  seeing it takes "
			    "CAP_SYS_PTRACE: run with sudo",
			    pid);
	return fail(error, ERROR_NO_PROCESS, "no such process: pid %d", pid);
}

static bool check_access(pid_t pid, pid_t tid, GError **error)
{
	g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
	char first;

	if (readlink(root, &first, 1) >= 0)
		return true;
	if (errno != EACCES && errno != EPERM)
		return fail(error, ERROR_NO_PROCESS, "process %d has exited", pid);
	return fail(error, ERROR_PRIVILEGE,
		    "not allowed to inspect process %d, which runs as user %" G_GUINT64_FORMAT "\n"
		    "  that takes CAP_SYS_PTRACE, beside CAP_BPF and CAP_PERFMON: run with sudo",
		    pid, procfs_status_number(tid, "Uid", 10));
}

bool process_check(pid_t pid, GError **error)
{
	if (!check_procfs(error) || !check_listed(pid, error))
		return false;

	pid_t owner = (pid_t)procfs_status_number(pid, "Tgid", 10);

	if (!owner)
		return fail(error, ERROR_NO_PROCESS, "process %d has exited", pid);
	if (owner != pid)
		return fail(error, ERROR_NO_PROCESS,
			    "%d is a thread of process %d\n  -p %d traces all its threads", pid,
			    owner, owner);
	if (procfs_stat_number(pid, STAT_FLAGS) & KERNEL_THREAD_FLAG)
		return fail(error, ERROR_NO_PROCESS,
			    "%d is a kernel thread, which runs no program to trace", pid);

	pid_t tid = process_live_thread(pid);

	if (!tid)
		return fail(error, ERROR_NO_PROCESS, "process %d has exited", pid);
	return check_access(pid, tid, error);
}

static ssize_t read_memory(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size };
	struct iovec remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(tid, &local, 1, &remote, 1, 0);
}

size_t process_read_some(pid_t pid, uint64_t address, void *to, size_t size)
{
	ssize_t got = read_memory(pid, address, to, size);

	if (got < 0 && errno == ESRCH)
		got = read_memory(process_live_thread(pid), address, to, size);
	return (size_t)MAX(got, 0);
}

bool process_read(pid_t pid, uint64_t address, void *to, size_t size)
{
	return process_read_some(pid, address, to, size) == size;
}

uint64_t process_cpu_ns(pid_t pid, bool children)
{
	struct timespec used = { 0 };
	uint64_t reaped = children ? procfs_stat_number(pid, STAT_CHILDREN_USER_TICKS) +
					     procfs_stat_number(pid, STAT_CHILDREN_SYSTEM_TICKS)
				   : 0;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) == 0)
		clock_gettime(clock, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec +
	       reaped * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t process_thread_ticks(pid_t pid, pid_t tid)
{
	return procfs_thread_number(pid, tid, STAT_USER_TICKS) +
	       procfs_thread_number(pid, tid, STAT_SYSTEM_TICKS);
}

bool process_has_shadow_stack(pid_t pid)
{
	g_autofree char *features = procfs_status(process_live_thread(pid), "x86_Thread_features");

	return features && strstr(features, "shstk");
}

uint64_t process_raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

char *process_root(pid_t pid)
{
	pid_t tid = process_live_thread(pid);

	return tid ? g_strdup_printf("/proc/%d/root", tid) : NULL;
}

/*
 * Servers overwrite their arguments, and a thread's name is short and can change. The path that
 * was given to exec lies just past the environment, where neither reaches.
 */
char *process_program_name(pid_t pid)
{
	pid_t tid = process_live_thread(pid);
	uint64_t address = procfs_stat_number(tid, STAT_ENVIRONMENT_END);
	char path[PATH_MAX] = "";

	if (address)
		process_read_some(tid, address, path, sizeof(path) - 1);
	if (!path[0] || g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/"))
		return process_thread_name(pid, pid);
	return g_path_get_basename(path);
}

char *process_thread_name(pid_t pid, pid_t tid)
{
	g_autofree char *file = g_strdup_printf("task/%d/comm", tid);
	size_t size = 0;
	char *name = procfs_read(pid, file, &size);

	if (name && size)
		name[size - 1] = '\0';
	return name;
}

GArray *process_threads(pid_t pid)
{
	g_autofree char *directory = g_strdup_printf("/proc/%d/task", pid);

	return procfs_ids(directory);
}
