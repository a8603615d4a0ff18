#include "process/tracees.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "process/procfs.h"

#define FOLLOW_ALL \
	(PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)

struct tracee {
	pid_t pid;     /* 0 until its first stop */
	pid_t creator; /* the process that made it, if that was reported first */
};

static long request(enum __ptrace_request what, pid_t tid, long argument)
{
	return ptrace(what, tid, NULL, argument);
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
	return (pid_t)message;
}

static struct tracee *tracee_of(struct tracees *tracees, pid_t tid)
{
	struct tracee *tracee = g_hash_table_lookup(tracees->threads, GINT_TO_POINTER(tid));

	if (!tracee) {
		tracee = g_new0(struct tracee, 1);
		g_hash_table_insert(tracees->threads, GINT_TO_POINTER(tid), tracee);
	}
	return tracee;
}

void tracees_init(struct tracees *tracees, hold_fn *hold, void *data)
{
	*tracees = (struct tracees){
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.leaving = g_hash_table_new(NULL, NULL),
		.hold = hold,
		.data = data,
	};
}

void tracees_deinit(struct tracees *tracees)
{
	g_hash_table_unref(tracees->threads);
	g_hash_table_unref(tracees->leaving);
}

bool tracees_seize(struct tracees *tracees, pid_t pid)
{
	tracee_of(tracees, pid)->pid = pid;
	return request(PTRACE_SEIZE, pid, FOLLOW_ALL) == 0;
}

void tracees_forget(struct tracees *tracees, pid_t tid)
{
	g_hash_table_remove(tracees->threads, GINT_TO_POINTER(tid));
}

static bool stop_is_pending(pid_t tid)
{
	return procfs_status_number(tid, "SigPnd", 16) & (1U << (SIGSTOP - 1));
}

bool tracees_expect_stop(const struct tracees *tracees)
{
	GHashTableIter each;
	void *tid;

	g_hash_table_iter_init(&each, tracees->threads);
	while (g_hash_table_iter_next(&each, &tid, NULL)) {
		if (!stop_is_pending(GPOINTER_TO_INT(tid)))
			continue;

		/* A thread stopped by job control takes no signal, and SIGCONT discards this one.
		 */
		g_autofree char *state = procfs_status(GPOINTER_TO_INT(tid), "State");

		if (state && (state[0] == 'R' || state[0] == 'D'))
			return true;
	}
	return false;
}

static bool is_leaving(const struct tracees *tracees, pid_t pid)
{
	return g_hash_table_contains(tracees->leaving, GINT_TO_POINTER(pid));
}

/* Only a stopped thread can be detached, so the process's other threads are asked to stop. */
static void let_go(struct tracees *tracees, pid_t pid, pid_t held)
{
	GHashTableIter each;
	void *tid, *tracee;

	g_hash_table_add(tracees->leaving, GINT_TO_POINTER(pid));
	g_hash_table_iter_init(&each, tracees->threads);
	while (g_hash_table_iter_next(&each, &tid, &tracee))
		if (((struct tracee *)tracee)->pid == pid && GPOINTER_TO_INT(tid) != held)
			request(PTRACE_INTERRUPT, GPOINTER_TO_INT(tid), 0);
}

static void hold_thread(struct tracees *tracees, pid_t tid, struct hold hold)
{
	if (!is_leaving(tracees, hold.pid) && tracees->hold(tracees->data, &hold))
		let_go(tracees, hold.pid, tid);
}

static void meet(struct tracees *tracees, pid_t tid, struct tracee *tracee)
{
	tracee->pid = (pid_t)procfs_status_number(tid, "Tgid", 10);
	if (tracee->pid != tid)
		return;

	pid_t parent = tracee->creator ?: (pid_t)procfs_stat_number(tid, STAT_PARENT);

	g_hash_table_remove(tracees->leaving, GINT_TO_POINTER(tid));
	hold_thread(tracees, tid, (struct hold){ HOLD_FORK, tid, parent });
}

/* The creator runs on from here, and may exit before the first stop of its child is seen. */
static void note_creation(struct tracees *tracees, pid_t creator, pid_t child)
{
	siginfo_t info;

	if (waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
		tracee_of(tracees, child)->creator = creator;
}

static bool is_loader_stop(pid_t tid, int code)
{
	siginfo_t info;

	return code == SIGSTOP && ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 &&
	       info.si_code == SI_KERNEL;
}

static void run_on(struct tracees *tracees, pid_t tid, int signal, bool job_stopped)
{
	if (is_leaving(tracees, tracee_of(tracees, tid)->pid) &&
	    (job_stopped || !stop_is_pending(tid))) {
		if (request(PTRACE_DETACH, tid, signal) == 0)
			tracees_forget(tracees, tid);
	} else {
		request(job_stopped ? PTRACE_LISTEN : PTRACE_CONT, tid, signal);
	}
}

static void handle_event(struct tracees *tracees, pid_t tid, pid_t pid, int event)
{
	if (event == PTRACE_EVENT_EXEC) {
		/* A thread that runs exec takes over the id of its process. */
		pid_t former = event_message(tid);

		if (former != tid)
			tracees_forget(tracees, former);
		hold_thread(tracees, tid, (struct hold){ HOLD_EXEC, pid, 0 });
	} else if (event != PTRACE_EVENT_STOP) {
		note_creation(tracees, pid, event_message(tid));
	}
}

void tracees_stopped(struct tracees *tracees, pid_t tid, int code)
{
	struct tracee *tracee = tracee_of(tracees, tid);
	int event = code >> 8;
	siginfo_t info;

	/*
	 * If we die, a signal whose stop we have not collected is delivered, and one whose stop we
	 * have is dropped. So the target's signals are never collected, and ours at once.
	 */
	if (!event && !is_loader_stop(tid, code)) {
		run_on(tracees, tid, code, false);
		return;
	}
	waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL);
	if (!tracee->pid)
		meet(tracees, tid, tracee);
	if (event)
		handle_event(tracees, tid, tracee->pid, event);
	else
		hold_thread(tracees, tid, (struct hold){ HOLD_LOADER, tracee->pid, 0 });
	run_on(tracees, tid, 0, event == PTRACE_EVENT_STOP && (code & 0xff) != SIGTRAP);
}
