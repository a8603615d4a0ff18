#include "cli/live.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/auto/scout.h"
#include "cli/cli.h"
#include "cli/quote.h"
#include "model/error.h"
#include "model/tee.h"
#include "model/units.h"
#include "process/launch.h"

#define STEP_MS 20

struct live_state {
	const struct target *target;
	struct capture_options options;
	struct tee tee;
	struct scout *scout;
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

static void connect_options(struct live *live, struct sink *sink)
{
	struct live_state *state = live->state;
	struct sink *tables = builder_sink(live->builder);

	state->options = state->target->capture;
	state->options.launch = live->launch;
	state->options.sink = sink ? tee_init(&state->tee, tables, sink) : tables;
	state->options.open_calls = builder_open_calls(live->builder);
	state->options.warn = warn;
	state->options.cancelled = is_cancelled;
	state->options.data = live;
}

static bool start_capture(struct live *live, GError **error)
{
	struct live_state *state = live->state;
	const struct target *target = state->target;

	if (target->scouted && !target->command)
		cli_say("sampling, to find what to trace");
	if (target->scouted &&
	    !(state->scout = scout_create(&state->options, target->call_depth, error)))
		return false;
	live->capture = capture_start(&state->options, error);
	return live->capture;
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
	live->builder = builder_create(NULL);
	connect_options(live, sink);
	if (!start_capture(live, error) && live->over) {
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
	if (!capture_step(live->capture, error))
		return false;
	if (state->scout)
		scout_step(state->scout, live->capture);
	if (capture_target_ended(live->capture) || g_get_monotonic_time() >= state->deadline_us)
		live->over = true;
	return true;
}

/* The selection as options, to trace the same again or to edit. */
static void note_selection(const struct live_state *state)
{
	const GPtrArray *selectors = scout_selectors(state->scout);
	g_autoptr(GString) text = g_string_new("To trace the same functions again:\n--cpu-time");
	struct sink *sink = state->options.sink;

	for (guint i = 0; i < selectors->len; i++) {
		g_autofree char *quoted = cli_quote(selectors->pdata[i]);

		g_string_append_printf(text, " -r %s", quoted);
	}
	if (selectors->len && !state->target->under)
		sink->note(sink, &(struct note){ .kind = NOTE_ADVICE, .text = text->str });
}

void live_finish(struct live *live)
{
	if (live->state->scout) {
		scout_finish(live->state->scout, live->capture);
		note_selection(live->state);
	}
	capture_finish(live->capture);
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
	g_clear_pointer(&live->capture, capture_destroy);
	g_clear_pointer(&live->launch, launch_destroy);
	g_clear_pointer(&live->builder, builder_destroy);
	if (live->state && live->state->scout)
		scout_destroy(live->state->scout);
	if (live->state && live->state->signal_fd >= 0)
		close(live->state->signal_fd);
	g_clear_pointer(&live->state, g_free);
}
