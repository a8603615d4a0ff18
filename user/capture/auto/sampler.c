#include "capture/auto/sampler.h"

#include "capture/auto/ticker.h"
#include "capture/auto/toll.h"
#include "capture/clock.h"
#include "kernel/thread_reader.h"
#include "model/units.h"
#include "process/launch.h"
#include "process/process.h"

#define THREADS_A_ROUND 32
/* A thread on a CPU is awaited this long, and longer if a stall of that CPU keeps samples away. */
#define WALK_ALL_US 40000
#define WALK_ALL_SAMPLES 4
#define STALL_US 1000000

G_STATIC_ASSERT(SAVED_REGISTERS == KERNEL_REGISTERS);

struct thread_id {
	pid_t pid, tid;
};

struct sampler {
	const struct capture_options *options;
	struct atlas *atlas;
	struct census census;
	struct thread_reader *reader;
	struct ticker *ticker;
	struct toll *toll;
	struct capture *charged; /* during sampler_drain_in() */
	uint64_t period_ns;
	uint64_t cpu_before_ns;
	int64_t drained_us;
	int64_t clock_offset;
	GArray *pids;
	GArray *threads; /* struct thread_id */
	guint next_thread;

	/* During sampler_walk_all(). */
	GHashTable *unwalked;
	walk_fn *visit;
	void *data;

	struct walk walk;
	uint8_t stack[SNAPSHOT_BYTES];
};

struct sampler *sampler_create(const struct capture_options *options, GError **error)
{
	for (size_t i = 0; i < options->pid_count; i++)
		if (!process_check(options->pids[i], error))
			return NULL;

	struct thread_reader *reader = thread_reader_create(error);

	if (!reader)
		return NULL;

	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->options = options;
	sampler->reader = reader;
	sampler->toll = toll_create();
	sampler->clock_offset = clock_namespace_offset();
	sampler->atlas = atlas_create(options->debuginfod);
	sampler->pids = g_array_new(false, false, sizeof(pid_t));
	sampler->threads = g_array_new(false, false, sizeof(struct thread_id));
	census_init(&sampler->census);
	return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
	sampler_stop(sampler);
	thread_reader_destroy(sampler->reader);
	toll_destroy(sampler->toll);
	census_deinit(&sampler->census);
	atlas_destroy(sampler->atlas);
	g_array_unref(sampler->pids);
	g_array_unref(sampler->threads);
	g_free(sampler);
}

struct atlas *sampler_atlas(struct sampler *sampler)
{
	return sampler->atlas;
}

struct census *sampler_census(struct sampler *sampler)
{
	return &sampler->census;
}

const GArray *sampler_processes(const struct sampler *sampler)
{
	return sampler->pids;
}

bool sampler_is_cancelled(const struct sampler *sampler)
{
	return sampler->options->cancelled && sampler->options->cancelled(sampler->options->data);
}

static void add_processes(struct sampler *sampler, GHashTable *seen, const pid_t *pids,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!g_hash_table_add(seen, GINT_TO_POINTER(pids[i])) ||
		    !process_check(pids[i], NULL))
			continue;

		g_autoptr(GArray) tids = process_threads(pids[i]);

		g_array_append_val(sampler->pids, pids[i]);
		for (guint j = 0; j < tids->len; j++) {
			struct thread_id thread = { pids[i], g_array_index(tids, pid_t, j) };

			g_array_append_val(sampler->threads, thread);
		}
	}
}

static bool list_target(struct sampler *sampler, GError **error)
{
	const struct capture_options *options = sampler->options;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	g_array_set_size(sampler->pids, 0);
	g_array_set_size(sampler->threads, 0);
	if (options->launch)
		add_processes(sampler, seen, &(pid_t){ launch_pid(options->launch) }, 1);
	add_processes(sampler, seen, options->pids, options->pid_count);
	for (size_t i = 0; options->follow && i < options->pid_count; i++) {
		g_autoptr(GArray) family = process_descendants(options->pids[i]);

		add_processes(sampler, seen, (pid_t *)family->data, family->len);
	}
	if (!options->cgroup)
		return true;

	g_autoptr(GArray) members = cgroup_processes(options->cgroup, error);

	if (members)
		add_processes(sampler, seen, (pid_t *)members->data, members->len);
	return members;
}

static bool has_children(const struct capture_options *options)
{
	return options->follow || options->cgroup || options->launch;
}

static uint64_t total_cpu_ns(const struct sampler *sampler)
{
	uint64_t total = 0;

	for (guint i = 0; i < sampler->pids->len; i++)
		total += process_cpu_ns(g_array_index(sampler->pids, pid_t, i),
					has_children(sampler->options));
	return total;
}

uint64_t sampler_cpu_ns(const struct sampler *sampler)
{
	uint64_t total = total_cpu_ns(sampler);

	return total - MIN(total, sampler->cpu_before_ns);
}

bool sampler_start(struct sampler *sampler, uint64_t period_ns, GError **error)
{
	sampler_stop(sampler);
	if (!list_target(sampler, error))
		return false;
	sampler->period_ns = period_ns;
	sampler->cpu_before_ns = total_cpu_ns(sampler);
	sampler->drained_us = g_get_monotonic_time();
	sampler->ticker =
		ticker_create(sampler->pids, has_children(sampler->options), period_ns, error);
	return sampler->ticker;
}

void sampler_stop(struct sampler *sampler)
{
	g_clear_pointer(&sampler->ticker, ticker_destroy);
}

static void offer_walk(struct sampler *sampler, const struct snapshot *snapshot)
{
	if (sampler->unwalked && sampler->walk.sound &&
	    g_hash_table_remove(sampler->unwalked, GINT_TO_POINTER(snapshot->tid)))
		sampler->visit(sampler->data, snapshot, &sampler->walk);
}

static void count(struct sampler *sampler, const struct snapshot *snapshot, uint64_t ns)
{
	atlas_walk(sampler->atlas, snapshot, &sampler->walk);
	census_count(&sampler->census, &sampler->walk, snapshot->activity, ns);
}

static void take_tick(void *data, const struct snapshot *snapshot)
{
	struct sampler *sampler = data;

	count(sampler, snapshot, sampler->period_ns);
	offer_walk(sampler, snapshot);
	if (sampler->charged)
		toll_charge(sampler->toll, sampler->charged, snapshot);
}

void sampler_drain(struct sampler *sampler)
{
	int64_t now_us = g_get_monotonic_time();

	if (!sampler->ticker)
		return;
	ticker_drain(sampler->ticker, take_tick, sampler);
	sampler->census.elapsed_ns += (uint64_t)(now_us - sampler->drained_us) * NS_PER_US;
	sampler->drained_us = now_us;
}

void sampler_drain_in(struct sampler *sampler, struct capture *capture)
{
	sampler->charged = capture;
	sampler_drain(sampler);
	sampler->charged = NULL;
}

/* False if the thread was on a CPU at any time while its stack was being read. */
static bool snapshot_off_cpu(struct sampler *sampler, struct thread_id thread,
			     struct snapshot *snapshot)
{
	struct thread_state before, after;

	if (!thread_reader_read(sampler->reader, thread.tid, &before) || before.on_cpu)
		return false;
	*snapshot = (struct snapshot){
		.pid = thread.pid,
		.tid = thread.tid,
		.monotonic_ns = (uint64_t)g_get_monotonic_time() * NS_PER_US -
				(uint64_t)sampler->clock_offset,
		.activity = before.blocked ? ACTIVITY_BLOCKED : ACTIVITY_RUNNABLE,
	};
	registers_from_kernel(&snapshot->registers, (const uint64_t *)before.registers);

	uint64_t top = registers_sp(&snapshot->registers);
	size_t size = process_read_some(thread.tid, top, sampler->stack, sizeof(sampler->stack));

	snapshot->stack = (struct stack_copy){ top, sampler->stack, size };
	return size && thread_reader_read(sampler->reader, thread.tid, &after) && !after.on_cpu &&
	       after.switches == before.switches;
}

void sampler_count_blocked(struct sampler *sampler, uint64_t ns)
{
	guint total = sampler->threads->len, round = MIN(total, THREADS_A_ROUND);

	for (guint i = 0; i < round; i++) {
		guint next = sampler->next_thread++ % total;
		struct snapshot snapshot;

		if (snapshot_off_cpu(sampler,
				     g_array_index(sampler->threads, struct thread_id, next),
				     &snapshot) &&
		    snapshot.activity == ACTIVITY_BLOCKED)
			count(sampler, &snapshot, ns * total / round);
	}
}

/* Returns whether a thread that is still unwalked is on a CPU. */
static bool walk_off_cpu(struct sampler *sampler)
{
	bool running = false;

	for (guint i = 0; i < sampler->threads->len; i++) {
		struct thread_id thread = g_array_index(sampler->threads, struct thread_id, i);
		struct snapshot snapshot;
		struct thread_state state;

		if (!g_hash_table_contains(sampler->unwalked, GINT_TO_POINTER(thread.tid)))
			continue;
		if (!snapshot_off_cpu(sampler, thread, &snapshot)) {
			running |= thread_reader_read(sampler->reader, thread.tid, &state) &&
				   (state.on_cpu || !state.blocked);
			continue;
		}
		atlas_walk(sampler->atlas, &snapshot, &sampler->walk);
		offer_walk(sampler, &snapshot);
		/* A blocked thread's walk would be no better the next time. */
		if (snapshot.activity == ACTIVITY_BLOCKED)
			g_hash_table_remove(sampler->unwalked, GINT_TO_POINTER(thread.tid));
	}
	return running;
}

void sampler_walk_all(struct sampler *sampler, walk_fn *visit, void *data)
{
	g_autoptr(GHashTable) unwalked = g_hash_table_new(NULL, NULL);

	/* Samples from before now may show calls that have ended unseen. */
	sampler_drain(sampler);
	for (guint i = 0; i < sampler->threads->len; i++) {
		pid_t tid = g_array_index(sampler->threads, struct thread_id, i).tid;

		g_hash_table_add(unwalked, GINT_TO_POINTER(tid));
	}
	sampler->unwalked = unwalked;
	sampler->visit = visit;
	sampler->data = data;

	int64_t start_us = g_get_monotonic_time();
	uint64_t enough = sampler->census.busy_samples + WALK_ALL_SAMPLES;

	for (;; g_usleep(1000)) {
		int64_t waited_us = g_get_monotonic_time() - start_us;
		bool running = walk_off_cpu(sampler);

		sampler_drain(sampler);

		bool stalled = running && sampler->census.busy_samples < enough;

		if (!g_hash_table_size(unwalked) || waited_us > (stalled ? STALL_US : WALK_ALL_US))
			break;
	}
	sampler->unwalked = NULL;
}
