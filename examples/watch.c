/*
 * Usage: watch PID SELECTOR
 * Traces a process from an event loop until it or standard input ends, and prints each thread's
 * rows.
 */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include <spent/spent.h>

static bool run(struct spent_trace *trace, struct spent_error **error)
{
	struct pollfd wanted[] = { { .fd = spent_trace_fd(trace), .events = POLLIN },
				   { .fd = STDIN_FILENO, .events = POLLIN } };

	while (!spent_trace_ended(trace) && !wanted[1].revents) {
		poll(wanted, 2, -1);
		if (!spent_trace_step(trace, error))
			return false;
	}
	return spent_trace_detach(trace, error);
}

static void print_threads(const struct spent_profile *profile)
{
	const struct spent_thread *thread;
	const struct spent_row *row;

	for (size_t t = 0; (thread = spent_profile_thread(profile, t)); t++)
		for (size_t r = 0; (row = spent_profile_row(profile, thread, r)); r++)
			printf("%d %s: %s%" PRIu64 " calls, %" PRIu64 " ns\n", thread->tid,
			       row->region->name, row->estimated ? "~" : "", row->estimated_calls,
			       row->estimated_inclusive_ns);
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("Usage: watch PID SELECTOR\n", stderr);
		return 2;
	}
	pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
	const char *regions[] = { argv[2], NULL };
	struct spent_trace_options options = {
		.size = sizeof(options), .pids = &pid, .pid_count = 1, .regions = regions
	};
	struct spent_error *error = NULL;
	struct spent_trace *trace = spent_attach(&options, &error);

	if (trace)
		fputs("attached\n", stderr);
	if (!trace || !run(trace, &error)) {
		fprintf(stderr, "watch: %s\n", error->message);
		spent_error_free(error);
		spent_trace_free(trace);
		return 1;
	}
	struct spent_profile *profile = spent_trace_profile(trace);

	print_threads(profile);
	spent_profile_free(profile);
	spent_trace_free(trace);
	return 0;
}
