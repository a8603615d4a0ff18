#include "capture/work.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/units.h"
#include "process/process.h"

/* Reading a counter interrupts its thread. With many threads, some are always running anyway. */
#define MAX_THREADS 16
/* A target that mostly sleeps uses little CPU time beside its probes, so its waits count a little.
 */
#define OFF_CPU_WEIGHT 0.03
#define BUSY_MEMORY_NS (100.0 * NS_PER_MS)

struct work {
	GArray *counters; /* descriptors; NULL until tried, and empty if there are none */
	double slowdown;  /* threads work side by side, and the clock must not outrun time */
	double done_ns, cost_ns;
	double busy;		     /* processors in use, of late */
	uint64_t cpu_ns, updated_at; /* when `done_ns` was last advanced */
};

struct work *work_create(void)
{
	struct work *work = g_new0(struct work, 1);

	work->slowdown = (double)MIN(sysconf(_SC_NPROCESSORS_ONLN), MAX_THREADS);
	return work;
}

static void close_counters(struct work *work)
{
	for (guint i = 0; i < work->counters->len; i++)
		close(g_array_index(work->counters, int, i));
	g_array_set_size(work->counters, 0);
}

void work_destroy(struct work *work)
{
	if (work->counters) {
		close_counters(work);
		g_array_unref(work->counters);
	}
	g_free(work);
}

static bool is_counting(const struct work *work)
{
	return work->counters && work->counters->len;
}

/* The kernel's other accounts of a running thread are up to a tick old. */
static bool count_process(struct work *work, pid_t pid, bool children)
{
	g_autoptr(GArray) tids = process_threads(pid);
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_SW_TASK_CLOCK,
					      .inherit = 1,
					      .inherit_thread = !children };

	if (work->counters->len + tids->len > MAX_THREADS)
		return false;
	for (guint i = 0; i < tids->len; i++) {
		int fd = (int)syscall(SYS_perf_event_open, &attributes,
				      g_array_index(tids, pid_t, i), -1, -1, PERF_FLAG_FD_CLOEXEC);

		if (fd >= 0)
			g_array_append_val(work->counters, fd);
		else if (errno != ESRCH)
			return false;
	}
	return true;
}

void work_start(struct capture *capture)
{
	struct work *work = capture->work;

	/* A process that joins a control group inherits no counter. */
	if (work->counters || capture->options.cgroup)
		return;

	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);
	bool children = capture->options.follow || capture->options.launch, whole = true;

	work_update(capture);
	work->counters = g_array_new(false, false, sizeof(int));
	for (const GList *item = processes; item && whole; item = item->next)
		whole = count_process(work, ((const struct process *)item->data)->pid, children);
	if (!whole)
		close_counters(work);
	work->cpu_ns = work_cpu_ns(capture);
}

uint64_t work_cpu_ns(struct capture *capture)
{
	const struct work *work = capture->work;
	uint64_t total = 0, value;

	if (!is_counting(work))
		return capture->position;
	for (guint i = 0; i < work->counters->len; i++)
		if (read(g_array_index(work->counters, int, i), &value, sizeof(value)) ==
		    sizeof(value))
			total += value;
	return total;
}

void work_reset(struct capture *capture)
{
	struct work *work = capture->work;

	work->done_ns = 0;
	work->cpu_ns = work_cpu_ns(capture);
	work->updated_at = capture->position;
}

void work_update(struct capture *capture)
{
	struct work *work = capture->work;

	if (!capture->outlet.started || work->updated_at == capture->position)
		return;

	uint64_t cpu_ns = work_cpu_ns(capture);
	double time_ns = (double)(capture->position - capture->outlet.zero);
	double ran_ns = (double)(cpu_ns - MIN(cpu_ns, work->cpu_ns));
	double elapsed_ns = (double)(capture->position - work->updated_at);

	work->done_ns += (1 - OFF_CPU_WEIGHT) * ran_ns + OFF_CPU_WEIGHT * elapsed_ns;
	work->busy = (work->busy * BUSY_MEMORY_NS + ran_ns) / (BUSY_MEMORY_NS + elapsed_ns);
	work->cpu_ns = cpu_ns;
	work->updated_at = capture->position;
	capture->outlet.progress.stolen_ns =
		(uint64_t)MAX(time_ns - work->done_ns / work->slowdown, 0);
}

double work_busy_share(const struct work *work)
{
	return MIN(work->busy, 1);
}

struct work_reading work_read(struct capture *capture)
{
	work_update(capture);
	return (struct work_reading){ capture->work->done_ns, capture->work->cost_ns };
}

uint64_t work_on_clock(const struct capture *capture, double net_ns)
{
	return (uint64_t)(net_ns / capture->work->slowdown);
}

/* A probe costs a little more in real code, and a load that is overrated is the safer error. */
double load_net_ns(double length_ns, double cost_ns)
{
	return MAX(length_ns - 1.2 * cost_ns, length_ns / 30);
}

void work_charge(struct capture *capture, uint64_t total_ns, uint64_t per_thread_ns)
{
	double cost_ns = (double)(is_counting(capture->work) ? total_ns : per_thread_ns);

	capture->work->done_ns -= cost_ns;
	capture->work->cost_ns += cost_ns;
}
