/* Traces itself twice through libspent, and checks that the library leaves it as it found it. */
#include <assert.h>
#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include <spent/spent.h>

#include "target.h"

#define CALLS 101

TRACED void work(void)
{
	spin(20000);
}

struct state {
	long priority, limit, descriptors;
	void (*handlers[32])(int);
	long blocked[32];
};

static struct state own_state(void)
{
	struct state state = { .priority = getpriority(PRIO_PROCESS, 0) };
	DIR *directory = opendir("/proc/self/fd");
	struct rlimit limit;
	sigset_t mask;

	assert(directory);
	while (readdir(directory))
		state.descriptors++;
	closedir(directory);
	getrlimit(RLIMIT_NOFILE, &limit);
	state.limit = (long)limit.rlim_cur;
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int number = 1; number < 32; number++) {
		struct sigaction action;

		sigaction(number, NULL, &action);
		state.handlers[number] = action.sa_handler;
		state.blocked[number] = sigismember(&mask, number);
	}
	return state;
}

static void count(void *data, const struct spent_call *call)
{
	*(int *)data += call->ending == SPENT_ENDED_RETURNED && call->thread->tid == gettid();
}

static void refused(const struct spent_trace_options *options, enum spent_error_code code)
{
	struct spent_error *error = NULL;
	struct spent_trace *trace = spent_attach(options, &error);

	assert(!trace && error->code == code);
	spent_error_free(error);
}

static void trace_work(const struct spent_trace_options *options)
{
	struct spent_trace *trace = spent_attach(options, NULL);
	int *seen = options->data;
	bool well = true;

	assert(trace);
	refused(options, SPENT_ERROR_LIMIT);
	*seen = 0;
	for (int i = 0; i < CALLS; i++)
		work();
	while (well && *seen < CALLS) {
		poll(&(struct pollfd){ .fd = spent_trace_fd(trace), .events = POLLIN }, 1, -1);
		well = spent_trace_step(trace, NULL);
	}
	well &= spent_trace_detach(trace, NULL);
	work();

	struct spent_profile *profile = spent_trace_profile(trace);
	const struct spent_row *row = spent_profile_row(profile, NULL, 0);

	assert(well && spent_trace_ended(trace) && spent_trace_fd(trace) == -1);
	assert(*seen == CALLS && row->calls == CALLS && row->min_ns >= 20000);
	spent_profile_free(profile);
	spent_trace_free(trace);
}

int main(void)
{
	pid_t self = getpid();
	int seen;
	struct rlimit limit;
	struct spent_trace_options options = { .size = sizeof(options),
					       .pids = &self,
					       .pid_count = 1,
					       .max_overhead = SPENT_NO_BUDGET,
					       .call = count,
					       .data = &seen };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 500;
	setrlimit(RLIMIT_NOFILE, &limit);
	struct state before = own_state();

	options.regions = (const char *[]){ "no_such_function", NULL };
	refused(&options, SPENT_ERROR_NO_MATCH);
	options.regions = (const char *[]){ "work", NULL };
	trace_work(&options);
	options.regions = NULL;
	options.rules = (const char *[]){ "time work", NULL };
	trace_work(&options);

	struct state after = own_state();

	return memcmp(&before, &after, sizeof(before)) != 0;
}
