#include "kernel/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glib.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Closes that overlap share their grace periods. */
#define CLOSER_THREADS 448

/* The part of union bpf_attr that libbpf before 1.3 has no call for. */
struct link_attributes {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, probe_flags, pid, padding;
};

int link_create(int program, const char *path, pid_t pid, const struct link_sites *sites)
{
	struct link_attributes attributes = {
		.program = (uint32_t)program,
		.attach_type = LINK_ATTACH_TYPE,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)sites->offsets,
		.semaphores = (uintptr_t)sites->semaphores,
		.cookies = (uintptr_t)sites->cookies,
		.count = (uint32_t)sites->count,
		.pid = (uint32_t)pid,
	};

	/* To the kernel, 0 means every process. */
	if (pid == 0) {
		errno = ESRCH;
		return -1;
	}
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
}

int link_create_perf(int program, const char *path, pid_t tid, const struct link_sites *sites)
{
	g_autofree char *type = NULL;

	if (tid <= 0 ||
	    !g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &type, NULL, NULL)) {
		errno = tid <= 0 ? ESRCH : ENODEV;
		return -1;
	}
	struct perf_event_attr attributes = {
		.type = (uint32_t)g_ascii_strtoull(type, NULL, 10),
		.size = sizeof(attributes),
		.config = sites->semaphores[0] << 32,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = sites->offsets[0],
	};
	int event =
		(int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (event < 0)
		return -1;
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = sites->cookies[0]);
	int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	int cause = errno;

	/* The link holds the event. */
	close(event);
	errno = cause;
	return link < 0 ? -1 : link;
}

struct closer {
	GThreadPool *pool;
	GMutex mutex;
	GCond idle;
	int backlog;
};

static void close_one(gpointer item, gpointer data)
{
	struct closer *closer = data;

	close(GPOINTER_TO_INT(item) - 1);
	g_mutex_lock(&closer->mutex);
	if (g_atomic_int_dec_and_test(&closer->backlog))
		g_cond_broadcast(&closer->idle);
	g_mutex_unlock(&closer->mutex);
}

struct closer *closer_create(void)
{
	struct closer *closer = g_new0(struct closer, 1);

	closer->pool = g_thread_pool_new(close_one, closer, CLOSER_THREADS, FALSE, NULL);
	return closer;
}

void closer_add(struct closer *closer, int fd)
{
	g_atomic_int_inc(&closer->backlog);
	g_thread_pool_push(closer->pool, GINT_TO_POINTER(fd + 1), NULL);
}

size_t closer_backlog(const struct closer *closer)
{
	return (size_t)g_atomic_int_get(&closer->backlog);
}

void closer_wait(struct closer *closer)
{
	g_mutex_lock(&closer->mutex);
	while (g_atomic_int_get(&closer->backlog))
		g_cond_wait(&closer->idle, &closer->mutex);
	g_mutex_unlock(&closer->mutex);
}

void closer_destroy(struct closer *closer)
{
	g_thread_pool_free(closer->pool, FALSE, TRUE);
	g_mutex_clear(&closer->mutex);
	g_cond_clear(&closer->idle);
	g_free(closer);
}
