#include "capture/targets.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/advice.h"
#include "capture/armory.h"
#include "capture/images.h"
#include "capture/outlet.h"
#include "capture/threads.h"
#include "model/error.h"
#include "model/units.h"
#include "process/launch.h"
#include "process/process.h"

#define MAX_PROCESSES 8192
#define SEARCH_INTERVAL (100 * NS_PER_MS)
/* One sweep cleans all the children that have come in this time. */
#define STRAY_GRACE (20 * NS_PER_MS)

struct targets {
	uint64_t identities;
	uint64_t searched_at, lost_when_searched;
	uint64_t stray_since; /* a child that is not followed has had our breakpoints since, or 0 */
	bool had_strays;
};

struct targets *targets_create(void)
{
	return g_new0(struct targets, 1);
}

static struct process *find(const struct capture *capture, pid_t pid)
{
	return g_hash_table_lookup(capture->processes, GINT_TO_POINTER(pid));
}

static bool follows(const struct capture *capture)
{
	return capture->options.follow || capture->options.launch || capture->options.cgroup;
}

static void publish(struct capture *capture, const struct process *process)
{
	programs_set_process(capture->programs, process->pid,
			     PROCESS_TRACED | (process->held ? PROCESS_HELD : 0) |
				     (follows(capture) ? PROCESS_FOLLOWED : 0));
}

/* For code that came and went before we could look at it. */
static void note_missed(struct capture *capture, pid_t pid, const char *what, uint64_t since)
{
	outlet_note(capture,
		    &(struct note){ .kind = NOTE_BLIND,
				    .module = what,
				    .pid = pid,
				    .from_ns = outlet_time(&capture->outlet, since),
				    .to_ns = outlet_time(&capture->outlet, engine_now(capture)) });
}

/* NULL if it is gone already. It is armed by the next refresh(). */
static struct process *add(struct capture *capture, pid_t pid, uint64_t since, bool held)
{
	struct process *process = find(capture, pid);

	if (process)
		return process;
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0 || g_hash_table_size(capture->processes) == MAX_PROCESSES) {
		if (pidfd >= 0 || errno == EMFILE)
			engine_fail(capture, g_error_new(SPENT_ERROR, ERROR_LIMIT,
							 "cannot trace process %d: %s", pid,
							 pidfd < 0 ? g_strerror(errno)
								   : "8,192 are traced already"));
		if (pidfd >= 0)
			close(pidfd);
		programs_set_process(capture->programs, pid, 0);
		return NULL;
	}
	process = g_new(struct process, 1);
	*process = (struct process){
		.pid = pid,
		.pidfd = pidfd,
		.identity = ++capture->targets->identities,
		.name = process_program_name(pid),
		.images = g_array_new(FALSE, TRUE, sizeof(struct image)),
		.mapped = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.stale_since = since,
		.held = held,
	};
	pid_t survivor = held ? pid : process_live_thread(pid);

	process->stand_in = survivor == pid ? 0 : survivor;
	g_hash_table_insert(capture->processes, GINT_TO_POINTER(pid), process);
	epoll_ctl(capture->epoll, EPOLL_CTL_ADD, pidfd,
		  &(struct epoll_event){ .events = EPOLLIN, .data.ptr = process });
	publish(capture, process);
	return process;
}

static void remove_process(struct capture *capture, struct process *process)
{
	if (!capture->finished && process->stale_since != NEVER)
		note_missed(capture, process->pid, NULL, process->stale_since);
	if (!capture->finished)
		threads_end_process(capture, process, capture->position);
	images_drop(capture, process);
	programs_set_process(capture->programs, process->pid, 0);
	g_hash_table_remove(capture->processes, GINT_TO_POINTER(process->pid));
	close(process->pidfd);
	g_array_unref(process->images);
	g_array_unref(process->mapped);
	g_free(process->name);
	g_free(process);
}

void targets_destroy(struct capture *capture)
{
	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);

	for (const GList *item = processes; item; item = item->next)
		remove_process(capture, item->data);
	g_clear_pointer(&capture->targets, g_free);
}

static void note_exec(struct capture *capture, struct process *process, uint64_t time)
{
	threads_end_process(capture, process, time);
	process->identity = ++capture->targets->identities;
	process->executed = true;
	process->stand_in = 0;
	process->thread_exited = process->needs_ptrace = process->jumps_switch = false;
	process->loader_holds = 0;
	targets_note_mappings(process, time);
}

static bool refresh(struct capture *capture, struct process *process, GError **error)
{
	g_autoptr(GError) failure = NULL;
	uint64_t stale_since = process->stale_since;
	bool fresh = process->executed || !capture->outlet.started;

	process->unexplained_hits += (int)process->loader_hits;
	process->loader_hits = 0;
	if (process->executed) {
		char *name = process_program_name(process->pid);

		images_drop(capture, process);
		process->executed = false;
		if (name) {
			g_free(process->name);
			process->name = name;
		}
	}
	capture->plan.options.traits.shadow_stack |= process_has_shadow_stack(process->pid);
	/* A running process may have loaded more before the probe on its loader was in. */
	while (images_refresh(capture, process, &failure) && !failure && !process->held &&
	       capture->may_arm)
		continue;
	if (failure && failure->code == ERROR_NO_PROCESS && stale_since != NEVER)
		note_missed(capture, process->pid, NULL, stale_since);
	else if (process->unexplained_hits > 0 && stale_since != NEVER)
		note_missed(capture, process->pid, "a library", stale_since);
	/* The mappings are read after the rings, so a change may be seen before its two hits. */
	process->unexplained_hits = fresh ? 0 : CLAMP(process->unexplained_hits, -2, 0);
	if (!process->executed && !process->loader_hits)
		process->stale_since = NEVER;
	if (!failure)
		return true;
	g_propagate_error(error, g_steal_pointer(&failure));
	return false;
}

/* A process that comes later and cannot be traced does not end the run. */
static void refresh_later(struct capture *capture, struct process *process)
{
	g_autoptr(GError) error = NULL;

	if (refresh(capture, process, &error))
		return;
	if (error->code == ERROR_LIMIT)
		engine_fail(capture, g_steal_pointer(&error));
	else if (error->code != ERROR_NO_PROCESS && process_live_thread(process->pid))
		outlet_advise(capture, "Process %d is not traced: %s", process->pid,
			      error->message);
}

void targets_note_mappings(struct process *process, uint64_t time)
{
	if (!process->held)
		process->stale_since = MIN(process->stale_since, time);
}

static void note_fork(struct capture *capture, const struct record *record)
{
	struct targets *targets = capture->targets;

	if (follows(capture)) {
		if (!add(capture, (pid_t)record->site, record->time, false))
			note_missed(capture, (pid_t)record->site, NULL, record->time);
		return;
	}
	if (!targets->stray_since)
		targets->stray_since = record->time;
	targets->had_strays = true;
}

void targets_note(struct capture *capture, const struct record *record)
{
	struct process *process = find(capture, (pid_t)record->pid);

	/* ptrace tells of a held one's forks and execs, and cannot lose the news. */
	if (process && process->held && record->kind != RECORD_EXIT)
		return;
	if (record->kind == RECORD_FORK) {
		note_fork(capture, record);
	} else if (process && record->kind == RECORD_EXEC) {
		note_exec(capture, process, record->time);
	} else if (process && record->kind == RECORD_EXIT) {
		if (!process->thread_exited)
			process->thread_exited_at = record->time;
		process->thread_exited |= (pid_t)record->tid ==
					  (process->stand_in ? process->stand_in : process->pid);
	}
}

static void answer_hold(struct capture *capture, const struct hold *hold)
{
	engine_catch_up(capture);
	struct process *process = find(capture, hold->pid);

	if (!process)
		process = add(capture, hold->pid, NEVER, true);
	else if (hold->reason == HOLD_EXEC)
		note_exec(capture, process, capture->position);
	if (process)
		refresh_later(capture, process);
	/* The loader reports once before the libraries of a new program, and once after. */
	bool loaded = process && (hold->reason == HOLD_LOADER ? ++process->loader_holds >= 2
							      : process->mapped->len == 1);
	bool let_go = loaded && process->needs_ptrace;

	if (let_go) {
		process->held = false;
		publish(capture, process);
	}
	launch_resume(capture->options.launch, let_go);
}

static void add_all(struct capture *capture, GArray *pids, uint64_t since)
{
	for (guint i = 0; pids && i < pids->len; i++)
		add(capture, g_array_index(pids, pid_t, i), since, false);
	if (pids)
		g_array_unref(pids);
}

/* Finds what no record tells: processes moved into the cgroup, and news lost in a full ring. */
static void search(struct capture *capture)
{
	struct targets *targets = capture->targets;
	uint64_t since = targets->searched_at, lost = programs_lost(capture->programs);
	g_autoptr(GList) processes = NULL;

	targets->searched_at = capture->position;
	if (capture->options.cgroup)
		add_all(capture, cgroup_processes(capture->options.cgroup, NULL), since);
	if (lost == targets->lost_when_searched)
		return;
	targets->lost_when_searched = lost;
	if (!follows(capture))
		targets->stray_since = since;
	processes = g_hash_table_get_values(capture->processes);
	for (const GList *item = processes; item; item = item->next) {
		struct process *process = item->data;

		targets_note_mappings(process, since);
		if (follows(capture) && !process->held)
			add_all(capture, process_descendants(process->pid), since);
	}
}

/* Probes hang on the thread that they were attached by, so they move to one that lives. */
static void outlive_thread(struct capture *capture, struct process *process)
{
	pid_t survivor = process_live_thread(process->pid);

	/* The record comes a moment before the thread is dead. */
	if (survivor == (process->stand_in ? process->stand_in : process->pid))
		return;
	process->thread_exited = false;
	if (!survivor)
		return;
	bool had_perf_uprobes = process->stand_in || !programs_have_links(capture->programs);

	process->stand_in = survivor;
	for (guint i = 0; i < process->mapped->len; i++)
		armory_add_image(capture->armory, process, image_by_index(process, i)->module);
	if (had_perf_uprobes)
		note_missed(capture, process->pid, NULL, process->thread_exited_at);
}

static void clean_strays(struct capture *capture)
{
	struct targets *targets = capture->targets;

	if (!targets->stray_since || capture->position < targets->stray_since + STRAY_GRACE)
		return;
	targets->stray_since = 0;
	/* Perf uprobes remove themselves from a process that is not theirs. */
	if (programs_have_links(capture->programs))
		armory_clean(capture->armory);
}

void targets_step(struct capture *capture)
{
	struct hold hold;

	if (capture->position >= capture->targets->searched_at + SEARCH_INTERVAL)
		search(capture);
	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);

	for (const GList *item = processes; item; item = item->next) {
		struct process *process = item->data;

		if (process->ended) {
			engine_catch_up(capture);
			remove_process(capture, process);
			continue;
		}
		if (process->thread_exited)
			outlive_thread(capture, process);
		if (process->stale_since != NEVER)
			refresh_later(capture, process);
	}
	clean_strays(capture);
	if (capture->options.launch && capture->outlet.started &&
	    launch_next(capture->options.launch, &hold))
		answer_hold(capture, &hold);
}

static char *name_target(const struct capture *capture, const struct process *first)
{
	guint others = g_hash_table_size(capture->processes) - 1;

	if (capture->options.cgroup)
		return g_strdup_printf("cgroup %s", capture->options.cgroup);
	if (others)
		return g_strdup_printf("%s (pid %d) and %u more", first->name, first->pid, others);
	return g_strdup_printf("%s (pid %d)", first->name, first->pid);
}

static GArray *first_pids(const struct capture_options *options, GError **error)
{
	g_autoptr(GArray) pids = options->cgroup ? cgroup_processes(options->cgroup, error)
						 : g_array_new(FALSE, FALSE, sizeof(pid_t));

	if (options->launch)
		g_array_append_vals(pids, &(pid_t){ launch_pid(options->launch) }, 1);
	for (size_t i = 0; i < options->pid_count; i++) {
		if (!process_check(options->pids[i], error))
			return NULL;
		g_array_append_val(pids, options->pids[i]);
	}
	return g_steal_pointer(&pids);
}

bool targets_start(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	g_autoptr(GArray) pids = first_pids(options, error);
	struct process *first = NULL;

	if (!pids)
		return false;
	capture->targets->searched_at = engine_now(capture);
	for (guint i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		struct process *process =
			add(capture, pid, options->launch ? NEVER : 0, options->launch);

		first = first ? first : process;
		if (process && options->follow && !options->launch)
			add_all(capture, process_descendants(pid), 0);
	}
	if (!first)
		return fail(error, ERROR_NO_PROCESS, "there is no process to trace%s%s",
			    options->cgroup ? " in " : "", options->cgroup ? options->cgroup : "");
	capture->target_name = name_target(capture, first);
	capture->first_pid = first->pid;
	for (guint i = 0; i < pids->len && !options->cgroup; i++) {
		struct process *process = find(capture, g_array_index(pids, pid_t, i));

		if (process && !refresh(capture, process, error))
			return false;
	}
	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);

	/* They are read once more when the probes on their loaders are in. */
	for (const GList *item = processes; item; item = item->next) {
		if (((struct process *)item->data)->stale_since != NEVER)
			refresh_later(capture, item->data);
		targets_note_mappings(item->data, 0);
	}
	return true;
}

void targets_finish(struct capture *capture)
{
	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);

	for (const GList *item = processes; item; item = item->next)
		programs_set_process(capture->programs, ((struct process *)item->data)->pid, 0);
	if (capture->options.launch)
		launch_release(capture->options.launch);
	if (!capture->outlet.region_units->len)
		advise_empty_run(capture, follows(capture), capture->targets->had_strays);
}
