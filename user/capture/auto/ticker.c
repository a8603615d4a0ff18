/*
 * The kernel maps an inherited event only if it is tied to one CPU. So there is an event for each
 * thread on each CPU, and those of one CPU share a ring.
 */
#include "capture/auto/ticker.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "binary/cursor.h"
#include "model/error.h"
#include "process/process.h"

/* What any user may lock for each CPU. */
#define RING_BYTES (512 << 10)
/* Beyond this many, only the busiest threads are sampled. */
#define MAX_EVENTS 8192

struct cpu_ring {
	int fd;
	struct perf_event_mmap_page *control; /* NULL until the CPU has an event */
};

struct ticker {
	GArray *events; /* descriptors */
	struct cpu_ring *rings;
	int cpus;
	size_t page_size;
	uint8_t record[G_MAXUINT16];
};

struct busy_thread {
	pid_t tid;
	uint64_t ticks;
};

static int busiest_first(const void *left, const void *right)
{
	const struct busy_thread *a = left, *b = right;

	return (a->ticks < b->ticks) - (a->ticks > b->ticks);
}

static GArray *threads_to_sample(const GArray *pids, size_t limit)
{
	GArray *all = g_array_new(false, false, sizeof(struct busy_thread));

	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autoptr(GArray) tids = process_threads(pid);

		for (guint j = 0; j < tids->len; j++) {
			pid_t tid = g_array_index(tids, pid_t, j);
			struct busy_thread thread = { tid, process_thread_ticks(pid, tid) };

			g_array_append_val(all, thread);
		}
	}
	g_array_sort(all, busiest_first);
	return g_array_set_size(all, MIN(all->len, limit));
}

/* Sets errno on failure. */
static bool add_event(struct ticker *ticker, struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	struct cpu_ring *ring = &ticker->rings[cpu];
	int fd = (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	/* A thread that has just ended, or a CPU that is offline. */
	if (fd < 0)
		return errno == ESRCH || errno == ENODEV;
	g_array_append_val(ticker->events, fd);
	if (ring->control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;

	void *memory = mmap(NULL, ticker->page_size + RING_BYTES, PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);

	if (memory != MAP_FAILED)
		*ring = (struct cpu_ring){ fd, memory };
	return memory != MAP_FAILED;
}

static void explain(int cause, GError **error)
{
	bool refused = cause == EACCES || cause == EPERM;

	g_set_error(error, SPENT_ERROR, refused ? ERROR_PRIVILEGE : ERROR_SYSTEM,
		    "cannot sample the target with perf events: %s\n  %sname what to trace with -r",
		    g_strerror(cause),
		    refused ? "that takes CAP_PERFMON, or CAP_SYS_ADMIN where "
			      "kernel.perf_event_paranoid is above 2: run with sudo, or "
			    : "");
}

/* Half of the descriptors are left for the probes. */
static size_t event_limit(void)
{
	uint64_t half = process_raise_descriptor_limit() / 2;

	return MIN(half, MAX_EVENTS);
}

struct ticker *ticker_create(const GArray *pids, bool children, uint64_t period_ns, GError **error)
{
	struct ticker *ticker = g_new0(struct ticker, 1);
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = PERF_REGISTER_MASK,
		.sample_stack_user = SNAPSHOT_BYTES,
		.inherit = 1,
		.inherit_thread = !children,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	ticker->events = g_array_new(false, false, sizeof(int));
	ticker->cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	ticker->page_size = (size_t)sysconf(_SC_PAGESIZE);
	ticker->rings = g_new0(struct cpu_ring, ticker->cpus);

	g_autoptr(GArray) threads = threads_to_sample(pids, MAX(event_limit() / ticker->cpus, 1));

	for (guint i = 0; i < threads->len; i++) {
		for (int cpu = 0; cpu < ticker->cpus; cpu++) {
			if (add_event(ticker, &attributes,
				      g_array_index(threads, struct busy_thread, i).tid, cpu))
				continue;
			explain(errno, error);
			ticker_destroy(ticker);
			return NULL;
		}
	}
	return ticker;
}

static bool parse_sample(struct cursor cursor, struct snapshot *snapshot)
{
	uint64_t words[PERF_REGISTERS];

	snapshot->pid = (pid_t)cursor_uint(&cursor, 4);
	snapshot->tid = (pid_t)cursor_uint(&cursor, 4);
	snapshot->monotonic_ns = cursor_uint(&cursor, 8);
	if (cursor_uint(&cursor, 8) != PERF_SAMPLE_REGS_ABI_64 ||
	    !cursor_copy(&cursor, words, sizeof(words)))
		return false;
	registers_from_perf(&snapshot->registers, words);

	struct cursor stack = cursor_slice(&cursor, cursor_uint(&cursor, 8));
	uint64_t filled = stack.size ? cursor_uint(&cursor, 8) : 0;

	snapshot->stack = (struct stack_copy){ registers_sp(&snapshot->registers), stack.data,
					       MIN(filled, stack.size) };
	return !cursor.failed && snapshot->pid > 0;
}

static void copy_out(const uint8_t *ring, uint64_t position, void *to, size_t size)
{
	size_t offset = position % RING_BYTES;
	size_t first = MIN(size, RING_BYTES - offset);

	memcpy(to, ring + offset, first);
	memcpy((uint8_t *)to + first, ring, size - first);
}

static void drain_ring(struct ticker *ticker, struct perf_event_mmap_page *control,
		       snapshot_fn *visit, void *data)
{
	const uint8_t *ring = (const uint8_t *)control + ticker->page_size;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

	for (uint64_t tail = control->data_tail; tail < head;) {
		struct perf_event_header header;
		struct snapshot snapshot = { 0 };

		copy_out(ring, tail, &header, sizeof(header));

		struct cursor body = { .data = ticker->record,
				       .size = header.size - sizeof(header) };

		copy_out(ring, tail + sizeof(header), ticker->record, body.size);
		tail += header.size;
		__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
		if ((header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
			snapshot.activity = ACTIVITY_KERNEL;
		if (header.type == PERF_RECORD_SAMPLE && parse_sample(body, &snapshot))
			visit(data, &snapshot);
	}
}

void ticker_drain(struct ticker *ticker, snapshot_fn *visit, void *data)
{
	for (int cpu = 0; cpu < ticker->cpus; cpu++)
		if (ticker->rings[cpu].control)
			drain_ring(ticker, ticker->rings[cpu].control, visit, data);
}

void ticker_destroy(struct ticker *ticker)
{
	for (int cpu = 0; cpu < ticker->cpus; cpu++)
		if (ticker->rings[cpu].control)
			munmap(ticker->rings[cpu].control, ticker->page_size + RING_BYTES);
	for (guint i = 0; i < ticker->events->len; i++)
		close(g_array_index(ticker->events, int, i));
	g_array_unref(ticker->events);
	g_free(ticker->rings);
	g_free(ticker);
}
