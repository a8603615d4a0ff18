/*
 * The caller's thread forks the command, so that it inherits that thread's signal mask and
 * priority, and keeps its parent when ours ends. The warden thread traces it. Releasing is the end
 * of the warden: the kernel then detaches every tracee as it runs, where PTRACE_DETACH would have
 * to stop each first and so break into its system call.
 *
 * The warden sleeps in waitid(), which only a child can end without a signal handler. So it keeps
 * an idle child, the bell, and killing that wakes it.
 */
#include "process/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/error.h"
#include "process/tracees.h"

#define LOCK_UNTIL_RETURN(launch) \
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&(launch)->lock)

enum hold_state {
	NONE_HELD,
	HOLD_OFFERED,
	HOLD_TAKEN,
};

struct launch {
	pid_t pid;
	int pidfd;
	int channel; /* to the command before its exec: our go-ahead, then its errno */
	int offer_fd;
	int epoll_fd;
	GThread *warden;
	bool begun;

	GMutex lock; /* for all that follows */
	GCond changed;
	struct hold hold;
	enum hold_state state;
	bool let_go;
	bool releasing;
	pid_t bell;
	int seize_errno;
	bool ended;
	int status;
};

static bool is_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&wanted, 1, timeout_ms)) > 0;
}

static bool offer_hold(void *data, const struct hold *hold)
{
	struct launch *launch = data;
	LOCK_UNTIL_RETURN(launch);

	if (launch->releasing)
		return false;
	launch->hold = *hold;
	launch->state = HOLD_OFFERED;
	launch->let_go = false;
	eventfd_write(launch->offer_fd, 1);
	while (launch->state != NONE_HELD)
		g_cond_wait(&launch->changed, &launch->lock);
	return launch->let_go;
}

/* With no exit signal, and past the fork handlers, it stays unseen by the rest of the program. */
static pid_t start_bell(void)
{
	pid_t parent = getpid();
	pid_t bell = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

	if (bell != 0)
		return bell;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "spent-bell");
	close_range(0, ~0U, 0);
	while (getppid() == parent)
		pause();
	_exit(0);
}

/* Returns whether a release has been asked for. */
static bool reap(struct launch *launch, pid_t id)
{
	LOCK_UNTIL_RETURN(launch);
	int status;

	if (waitpid(id, &status, WNOHANG | __WALL) == id && id == launch->pid && !launch->ended) {
		launch->ended = true;
		launch->status = status;
	}
	if (id != launch->bell)
		return false;
	launch->bell = launch->releasing ? 0 : start_bell();
	return launch->bell <= 0;
}

static void watch(struct launch *launch, struct tracees *tracees)
{
	const int wanted = WEXITED | WNOWAIT | __WALL | __WNOTHREAD;

	for (bool releasing = false;;) {
		/* In this order: a stop that is no longer pending is one that waitid() shows. */
		bool expected = releasing && tracees_expect_stop(tracees);
		siginfo_t info = { 0 };

		if (TEMP_FAILURE_RETRY(waitid(P_ALL, 0, &info, wanted | (releasing ? WNOHANG : 0))))
			return;
		if (!info.si_pid) {
			if (!expected)
				return;
			g_usleep(100);
		} else if (info.si_code == CLD_TRAPPED) {
			tracees_stopped(tracees, info.si_pid, info.si_status);
		} else {
			tracees_forget(tracees, info.si_pid);
			releasing |= reap(launch, info.si_pid);
		}
	}
}

static void *run_warden(void *data)
{
	struct launch *launch = data;
	struct tracees tracees;

	tracees_init(&tracees, offer_hold, launch);
	g_mutex_lock(&launch->lock);

	bool seized = tracees_seize(&tracees, launch->pid) && (launch->bell = start_bell()) > 0;

	launch->seize_errno = seized ? 0 : errno;
	g_mutex_unlock(&launch->lock);
	if (seized && send(launch->channel, "", 1, MSG_NOSIGNAL) == 1)
		watch(launch, &tracees);
	else
		shutdown(launch->channel, SHUT_WR);
	tracees_deinit(&tracees);
	return NULL;
}

static G_NORETURN void become_command(char *const *argv, int channel)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
		execvp(argv[0], argv);
		send(channel, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
	}
	_exit(127);
}

static bool fork_command(struct launch *launch, char *const *argv)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;
	launch->channel = ends[0];
	launch->pid = fork();
	if (launch->pid == 0) {
		close(ends[0]);
		become_command(argv, ends[1]);
	}
	close(ends[1]);
	return launch->pid > 0;
}

static bool open_descriptors(struct launch *launch)
{
	struct epoll_event readable = { .events = EPOLLIN };

	return (launch->pidfd = pidfd_open(launch->pid, 0)) >= 0 &&
	       (launch->offer_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0 &&
	       (launch->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
	       epoll_ctl(launch->epoll_fd, EPOLL_CTL_ADD, launch->pidfd, &readable) == 0 &&
	       epoll_ctl(launch->epoll_fd, EPOLL_CTL_ADD, launch->offer_fd, &readable) == 0;
}

/* The warden blocks every signal, so that none meant for the program lands on it. */
static bool start_warden(struct launch *launch, GError **error)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	launch->warden = g_thread_try_new("spent-warden", run_warden, launch, error);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return launch->warden;
}

static bool await_exec(struct launch *launch, const char *command, GError **error)
{
	int cause = 0;

	is_readable(launch->epoll_fd, -1);
	if (is_readable(launch->offer_fd, 0))
		return true;
	launch_release(launch);
	if (launch->seize_errno)
		return fail(
			error, ERROR_PRIVILEGE,
			"cannot hold '%s' with ptrace until its probes are in: %s\n"
			"  a debugger, a seccomp filter or kernel.yama.ptrace_scope forbids it; "
			"start the command yourself and use -p",
			command, g_strerror(launch->seize_errno));
	if (recv(launch->channel, &cause, sizeof(cause), MSG_DONTWAIT) != sizeof(cause))
		return fail(error, ERROR_NO_PROCESS, "'%s' was killed before it began", command);

	const char *reason = g_strerror(cause);

	if (cause == ENOENT && !strchr(command, '/'))
		reason = "command not found";
	else if (cause == ENOENT && g_file_test(command, G_FILE_TEST_EXISTS))
		reason = "its interpreter was not found";
	return fail(error, ERROR_NO_PROCESS, "cannot run '%s': %s", command, reason);
}

struct launch *launch_start(char *const *argv, GError **error)
{
	struct launch *launch = g_new0(struct launch, 1);

	launch->pidfd = launch->channel = launch->offer_fd = launch->epoll_fd = -1;
	g_mutex_init(&launch->lock);
	g_cond_init(&launch->changed);
	if (!fork_command(launch, argv) || !open_descriptors(launch))
		g_set_error(error, SPENT_ERROR, ERROR_SYSTEM, "cannot start '%s': %s", argv[0],
			    g_strerror(errno));
	else if (start_warden(launch, error) && await_exec(launch, argv[0], error))
		return launch;
	launch_destroy(launch);
	return NULL;
}

pid_t launch_pid(const struct launch *launch)
{
	return launch->pid;
}

int launch_fd(const struct launch *launch)
{
	return launch->epoll_fd;
}

bool launch_next(struct launch *launch, struct hold *hold)
{
	LOCK_UNTIL_RETURN(launch);

	if (launch->state != HOLD_OFFERED)
		return false;
	launch->state = HOLD_TAKEN;
	*hold = launch->hold;
	return true;
}

/* With the lock held. */
static void end_hold(struct launch *launch, bool let_go)
{
	eventfd_t offers;

	eventfd_read(launch->offer_fd, &offers);
	launch->begun = true;
	launch->state = NONE_HELD;
	launch->let_go = let_go;
	g_cond_signal(&launch->changed);
}

void launch_resume(struct launch *launch, bool let_go)
{
	LOCK_UNTIL_RETURN(launch);

	if (launch->state == HOLD_TAKEN)
		end_hold(launch, let_go);
}

bool launch_ended(struct launch *launch, int *status)
{
	LOCK_UNTIL_RETURN(launch);

	/* Waiting for a command that still runs would take its stops from the warden. */
	if (!launch->ended && is_readable(launch->pidfd, 0))
		launch->ended = waitpid(launch->pid, &launch->status, WNOHANG) != 0;
	if (launch->ended && status)
		*status = launch->status;
	return launch->ended;
}

void launch_release(struct launch *launch)
{
	if (!launch->warden)
		return;
	g_mutex_lock(&launch->lock);
	launch->releasing = true;
	if (launch->state != NONE_HELD)
		end_hold(launch, false);
	if (launch->bell > 0)
		kill(launch->bell, SIGKILL);
	g_mutex_unlock(&launch->lock);
	g_thread_join(g_steal_pointer(&launch->warden));
}

void launch_destroy(struct launch *launch)
{
	if (!launch)
		return;

	bool abandoned = launch->pid > 0 && !launch->begun && !launch_ended(launch, NULL);
	const int fds[] = { launch->pidfd, launch->channel, launch->offer_fd, launch->epoll_fd };

	if (abandoned)
		kill(launch->pid, SIGKILL);
	launch_release(launch);
	if (abandoned && !launch->ended)
		TEMP_FAILURE_RETRY(waitpid(launch->pid, NULL, 0));
	for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	g_cond_clear(&launch->changed);
	g_mutex_clear(&launch->lock);
	g_free(launch);
}
