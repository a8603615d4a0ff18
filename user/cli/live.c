#include "cli/live.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/session.h"
#include "cli/cli.h"
#include "model/error.h"
#include "model/units.h"
#include "process/launch.h"

#define STEP_MS 20

struct live_state {
	const struct target *target;
	struct session session;
	int signal_fd;
	int64_t deadline_us;
	bool suspended; /* by Ctrl-Z */
	bool dismissed; /* by a signal that a launched command may not have had */
};

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* After the launch, so that the command inherits none of this. */
static bool take_signals(struct live_state *state, GError **error)
{
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	if (!is_ignored(SIGHUP))
		sigaddset(&ending, SIGHUP);
	if (!is_ignored(SIGTSTP))
		sigaddset(&ending, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &ending, NULL);
	/* Output that fails must neither end nor stop us with the probes in. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	/* Ignoring it would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
	state->signal_fd = signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK);
	return state->signal_fd >= 0 ||
	       fail(error, ERROR_SYSTEM, "cannot wait for signals: %s", g_strerror(errno));
}

static void read_signals(struct live *live)
{
	struct signalfd_siginfo info;

	while (read(live->state->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		live->over = true;
		if (info.ssi_signo == SIGTSTP)
			live->state->suspended = true;
		/* A terminal signals the command too, which then decides when to end. */
		else if (info.ssi_code != SI_KERNEL)
			live->state->dismissed = true;
	}
}

static bool is_cancelled(void *data)
{
	struct live *live = data;

	read_signals(live);
	return live->over;
}

static void warn(void *data, const char *text)
{
	struct live *live = data;

	status_line_clear(&live->status_line);
	cli_say("%s", text);
}

static void announce(const struct live *live)
{
	const struct target *target = live->state->target;
	size_t count = capture_function_count(live->capture);
	g_autoptr(GString) text = g_string_new("tracing ");

	if (count)
		g_string_append_printf(text, "%s function%s in ", format_count(count).text,
				       count == 1 ? "" : "s");
	g_string_append(text, capture_target_name(live->capture));
	if (target->duration_ns)
		g_string_append_printf(text, " for %s", format_duration(target->duration_ns).text);
	else if (!target->command)
		g_string_append(text, "; Ctrl-C ends it");
	cli_say("%s", text->str);
}

static bool start_session(struct live *live, struct sink *sink, GError **error)
{
	const struct target *target = live->state->target;
	struct session *session = &live->state->session;
	struct session_options options = { .capture = target->capture,
					   .scouted = target->scouted,
					   .call_depth = target->call_depth };

	options.capture.launch = live->launch;
	options.capture.sink = sink;
	options.capture.warn = warn;
	options.capture.cancelled = is_cancelled;
	options.capture.data = live;
	if (target->scouted && !target->command)
		cli_say("sampling, to find what to trace");
	bool started = session_start(session, &options, error);

	live->builder = session->builder;
	live->capture = session->capture;
	return started;
}

bool live_start(struct live *live, const struct target *target, struct sink *sink, GError **error)
{
	struct live_state *state = live->state = g_new0(struct live_state, 1);

	state->target = target;
	state->signal_fd = -1;
	if (target->command && !(live->launch = launch_start(target->command, error)))
		return false;
	if (!take_signals(state, error))
		return false;
	if (!start_session(live, sink, error) && live->over) {
		g_clear_error(error);
		return fail(error, ERROR_SYSTEM,
			    "interrupted before tracing began; no probe is left");
	}
	if (!live->capture)
		return false;
	announce(live);
	state->deadline_us =
		target->duration_ns
			? g_get_monotonic_time() + (int64_t)(target->duration_ns / NS_PER_US)
			: G_MAXINT64;
	return true;
}

bool live_step(struct live *live, int fd, GError **error)
{
	struct live_state *state = live->state;
	int64_t left_ms = (state->deadline_us - g_get_monotonic_time()) / 1000 + 1;
	struct pollfd wanted[] = {
		{ .fd = state->signal_fd, .events = POLLIN },
		{ .fd = capture_fd(live->capture), .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};

	poll(wanted, G_N_ELEMENTS(wanted), (int)CLAMP(left_ms, 0, STEP_MS));
	if (wanted[0].revents)
		read_signals(live);
	if (!session_step(&state->session, error))
		return false;
	if (capture_target_ended(live->capture) || g_get_monotonic_time() >= state->deadline_us)
		live->over = true;
	return true;
}

void live_finish(struct live *live)
{
	session_finish(&live->state->session);
	status_line_clear(&live->status_line);
}

bool live_run(struct live *live, live_check_fn *check, void *data, GError **error)
{
	bool well = true;

	/* A command that prints to the terminal would be written over. */
	live->status_line.enabled = isatty(STDERR_FILENO) &&
				    g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
				    !(live->launch && isatty(STDOUT_FILENO));
	while (well && !live->over) {
		well = live_step(live, -1, error) && (!check || check(data, error));
		status_line_update(&live->status_line, capture_progress(live->capture));
	}
	live_finish(live);
	return well;
}

/* Stops as Ctrl-Z asked, now that nothing is attached. */
static void suspend(struct live_state *state)
{
	sigset_t stop;

	state->suspended = false;
	fflush(stdout);
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
}

static int await_command(struct live *live)
{
	const char *name = live->state->target->command[0];
	struct pollfd wanted[] = {
		{ .fd = live->state->signal_fd, .events = POLLIN },
		{ .fd = launch_fd(live->launch), .events = POLLIN },
	};
	int status;

	if (!live->state->dismissed && !launch_ended(live->launch, NULL) && !poll(wanted, 2, 200))
		cli_say("waiting for %s (pid %d), which is no longer traced", name,
			launch_pid(live->launch));
	while (!live->state->dismissed) {
		if (launch_ended(live->launch, &status))
			return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		poll(wanted, G_N_ELEMENTS(wanted), -1);
		read_signals(live);
	}
	if (!launch_ended(live->launch, NULL))
		cli_say("%s (pid %d) runs on, no longer traced", name, launch_pid(live->launch));
	return STATUS_OK;
}

int live_exit(struct live *live, const GError *error)
{
	int status = STATUS_OK;

	if (error)
		cli_fail(error);
	if (live->capture) {
		read_signals(live);
		if (live->state->suspended)
			suspend(live->state);
		if (live->launch)
			status = await_command(live);
	}
	return error ? STATUS_ERROR : status;
}

void live_deinit(struct live *live)
{
	if (live->state)
		session_deinit(&live->state->session);
	live->capture = NULL;
	live->builder = NULL;
	g_clear_pointer(&live->launch, launch_destroy);
	if (live->state && live->state->signal_fd >= 0)
		close(live->state->signal_fd);
	g_clear_pointer(&live->state, g_free);
}
