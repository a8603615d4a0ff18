/* The launcher, on shell commands and on this program itself, run with the name of a role. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/launch.h"
#include "process/procfs.h"

#define COMMAND(...) ((char *const *)(const char *[]){ __VA_ARGS__, NULL })
#define ROLE(name) COMMAND("/proc/self/exe", name)
#define THREADS 4
#define STOPS 50
#define TIMEOUT_MS 60000

/* The signal that the probe on the loader sends; a thread may forge it for itself. */
static void stop_as_loader(void)
{
	siginfo_t info = { .si_signo = SIGSTOP, .si_code = SI_KERNEL };

	syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGSTOP, &info);
}

static void *load_often(void *unused G_GNUC_UNUSED)
{
	for (int i = 0; i < STOPS; i++)
		stop_as_loader();
	return NULL;
}

static void *await_freedom(void *unused G_GNUC_UNUSED)
{
	while (procfs_status_number(gettid(), "TracerPid", 10))
		g_usleep(1000);
	return NULL;
}

static void *exec_shell(void *unused G_GNUC_UNUSED)
{
	execlp("sh", "sh", "-c", "exit 9", NULL);
	return NULL;
}

static int play(const char *role)
{
	GThreadFunc body = g_str_equal(role, "load")   ? load_often
			   : g_str_equal(role, "exec") ? exec_shell
						       : await_freedom;
	GThread *threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		threads[i] = g_thread_new(role, body, NULL);
	if (body == await_freedom)
		stop_as_loader();
	for (int i = 0; i < THREADS; i++)
		g_thread_join(threads[i]);
	return 0;
}

struct outcome {
	int holds[HOLD_LOADER + 1];
	int status;
};

static bool next_hold(struct launch *launch, struct hold *hold)
{
	while (!launch_next(launch, hold)) {
		if (launch_ended(launch, NULL))
			return false;
		assert_int_equal(
			poll(&(struct pollfd){ launch_fd(launch), POLLIN, 0 }, 1, TIMEOUT_MS), 1);
	}
	return true;
}

static struct outcome run_to_end(struct launch *launch, bool let_go_at_loader)
{
	struct outcome outcome = { 0 };
	struct hold hold;

	assert_non_null(launch);
	while (next_hold(launch, &hold)) {
		outcome.holds[hold.reason]++;
		if (hold.reason == HOLD_FORK)
			assert_int_equal(hold.parent, launch_pid(launch));
		else if (hold.reason == HOLD_LOADER)
			assert_int_equal(hold.pid, launch_pid(launch));
		launch_resume(launch, let_go_at_loader && hold.reason == HOLD_LOADER);
	}
	assert_true(launch_ended(launch, &outcome.status));
	launch_destroy(launch);
	return outcome;
}

static struct outcome run(char *const *argv)
{
	return run_to_end(launch_start(argv, NULL), false);
}

static struct launch *start_past_exec(char *const *argv)
{
	struct launch *launch = launch_start(argv, NULL);
	struct hold hold;

	assert_true(launch_next(launch, &hold));
	assert_int_equal(hold.reason, HOLD_EXEC);
	launch_resume(launch, false);
	return launch;
}

static void await_state(pid_t pid, char wanted)
{
	for (int waited_ms = 0; waited_ms < TIMEOUT_MS; waited_ms++) {
		g_autofree char *state = procfs_status(pid, "State");

		assert_non_null(state);
		if (state[0] == wanted)
			return;
		g_usleep(1000);
	}
	fail_msg("process %d never reached state %c", pid, wanted);
}

static void holds_each_fork_and_exec(void **state G_GNUC_UNUSED)
{
	struct outcome outcome = run(COMMAND("sh", "-c", "/bin/true; /bin/true & wait; exit 7"));

	assert_int_equal(outcome.holds[HOLD_FORK], 2);
	assert_int_equal(outcome.holds[HOLD_EXEC], 3);
	assert_int_equal(outcome.status, W_EXITCODE(7, 0));
}

static void swallows_the_loaders_stops(void **state G_GNUC_UNUSED)
{
	struct outcome outcome = run(ROLE("load"));

	assert_int_equal(outcome.holds[HOLD_LOADER], THREADS * STOPS);
	assert_int_equal(outcome.holds[HOLD_FORK], 0);
	assert_int_equal(outcome.status, 0);
}

static void follows_exec_from_a_thread(void **state G_GNUC_UNUSED)
{
	struct outcome outcome = run(ROLE("exec"));

	assert_int_equal(outcome.holds[HOLD_EXEC], 2);
	assert_int_equal(outcome.status, W_EXITCODE(9, 0));
}

static void lets_go_of_every_thread(void **state G_GNUC_UNUSED)
{
	assert_int_equal(run_to_end(launch_start(ROLE("leave"), NULL), true).status, 0);
}

static void releases_a_held_process(void **state G_GNUC_UNUSED)
{
	struct launch *launch = start_past_exec(ROLE("leave"));
	struct hold hold;

	assert_true(next_hold(launch, &hold));
	launch_release(launch);
	assert_int_equal(run_to_end(launch, false).status, 0);
}

static void passes_signals(void **state G_GNUC_UNUSED)
{
	assert_int_equal(run(COMMAND("sh", "-c", "trap 'exit 3' USR1; kill -USR1 $$")).status,
			 W_EXITCODE(3, 0));
	assert_int_equal(run(COMMAND("sh", "-c", "kill -TERM $$")).status, SIGTERM);
}

static void job_control_outlasts_release(void **state G_GNUC_UNUSED)
{
	struct launch *launch = start_past_exec(COMMAND("sh", "-c", "kill -STOP $$; exit 4"));
	pid_t pid = launch_pid(launch);

	g_usleep(50000);
	assert_false(launch_ended(launch, NULL));
	launch_release(launch);
	await_state(pid, 'T');
	kill(pid, SIGCONT);
	assert_int_equal(run_to_end(launch, false).status, W_EXITCODE(4, 0));
}

static void inherits_what_a_plain_child_does(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) before = procfs_ids("/proc/self/fd");
	g_autofree char *blocked = procfs_status(getpid(), "SigBlk");
	uint64_t ignored = procfs_status_number(getpid(), "SigIgn", 16);
	struct launch *launch = launch_start(COMMAND("true"), NULL);
	g_autofree char *directory = g_strdup_printf("/proc/%d/fd", launch_pid(launch));
	g_autoptr(GArray) inherited = procfs_ids(directory);
	g_autofree char *its_blocked = procfs_status(launch_pid(launch), "SigBlk");

	/* Ours counts the descriptor that listed them. */
	assert_int_equal(inherited->len, before->len - 1);
	assert_string_equal(its_blocked, blocked);
	assert_int_equal(procfs_status_number(launch_pid(launch), "SigIgn", 16), ignored);
	launch_destroy(launch);
}

static void kills_a_command_that_has_not_begun(void **state G_GNUC_UNUSED)
{
	struct launch *launch = launch_start(COMMAND("sleep", "1000"), NULL);
	pid_t pid = launch_pid(launch);

	launch_destroy(launch);
	assert_int_equal(kill(pid, 0), -1);
	assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

static void says_why_it_cannot_run(void **state G_GNUC_UNUSED)
{
	g_autoptr(GError) missing = NULL;
	g_autoptr(GError) denied = NULL;

	assert_null(launch_start(COMMAND("no-such-command"), &missing));
	assert_string_equal(missing->message, "cannot run 'no-such-command': command not found");
	assert_null(launch_start(COMMAND("/"), &denied));
	assert_string_equal(denied->message, "cannot run '/': Permission denied");
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(holds_each_fork_and_exec),
		cmocka_unit_test(swallows_the_loaders_stops),
		cmocka_unit_test(follows_exec_from_a_thread),
		cmocka_unit_test(lets_go_of_every_thread),
		cmocka_unit_test(releases_a_held_process),
		cmocka_unit_test(passes_signals),
		cmocka_unit_test(job_control_outlasts_release),
		cmocka_unit_test(inherits_what_a_plain_child_does),
		cmocka_unit_test(kills_a_command_that_has_not_begun),
		cmocka_unit_test(says_why_it_cannot_run),
	};

	/* Not exit(): LeakSanitizer's check needs ptrace. */
	if (argc > 1)
		_exit(play(argv[1]));
	g_setenv("PATH", "/usr/bin:/bin", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
