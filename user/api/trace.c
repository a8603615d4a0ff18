/* spent_attach() and what follows it: a session that the caller's own loop drives. */
#include <sys/resource.h>

#include "api/boundary.h"
#include "api/rules.h"
#include "api/session.h"
#include "model/error.h"
#include "store/writer.h"

struct spent_trace {
	struct session session;
	struct rules rules;
	struct writer *writer;
	struct call_relay relay;
	struct rlimit descriptors; /* as the caller had them */

	/* Copies of the options that the capture borrows. */
	pid_t *pids;
	char *cgroup, **include, **exclude;
};

/* Two traces would each restore the other's priority and limit, and price each other's probes. */
static int attached;

static bool has_any(const char *const *list)
{
	return list && *list;
}

static bool check_options(const struct spent_trace_options *options, GError **error)
{
	double budget = options->max_overhead;

	if (!options->pid_count == !options->cgroup || (options->pid_count && !options->pids))
		return fail(error, ERROR_USAGE, "give either `pids` and `pid_count`, or `cgroup`");
	for (size_t i = 0; i < options->pid_count; i++)
		if (options->pids[i] <= 0)
			return fail(error, ERROR_USAGE, "%d is not a process id", options->pids[i]);
	return budget == SPENT_NO_BUDGET || (budget >= 0 && budget <= 1) ||
	       fail(error, ERROR_USAGE, "`max_overhead` is a share up to 1, or SPENT_NO_BUDGET");
}

static struct capture_options keep_options(struct spent_trace *trace,
					   const struct spent_trace_options *options)
{
	double budget = options->max_overhead ?: ATTACHED_BUDGET;
	size_t count = 0;

	trace->pids = g_new(pid_t, options->pid_count);
	for (size_t i = 0; i < options->pid_count; i++) {
		size_t same = 0;

		while (same < count && trace->pids[same] != options->pids[i])
			same++;
		if (same == count)
			trace->pids[count++] = options->pids[i];
	}
	trace->cgroup = g_strdup(options->cgroup);
	trace->include = has_any(options->regions) ? g_strdupv((char **)options->regions) : NULL;
	trace->exclude = g_strdupv((char **)options->exclude);
	trace->relay = (struct call_relay){ options->call, options->data };
	return (struct capture_options){
		.pids = trace->pids,
		.pid_count = count,
		.cgroup = trace->cgroup,
		.follow = options->follow,
		.include = trace->include,
		.exclude = trace->exclude,
		.max_overhead = MAX(budget, 0),
		.cpu_time = options->cpu_time,
		.exact_sites = options->exact_sites,
		.warn = options->warn,
		.data = options->data,
	};
}

static bool start(struct spent_trace *trace, const struct spent_trace_options *given,
		  GError **error)
{
	struct spent_trace_options options;

	if (!boundary_copy_options(&options, sizeof(options), given, error) ||
	    !check_options(&options, error))
		return false;

	struct capture_options capture = keep_options(trace, &options);
	const struct builder_options building = boundary_relay_calls(&trace->relay);
	const struct rule_request request = { .presets = (char *const *)options.presets,
					      .texts = (char *const *)options.rules,
					      .developer = options.developer };

	if (!rules_apply(&trace->rules, &request, &capture, error) ||
	    (options.recording && !(trace->writer = writer_create(options.recording, error))))
		return false;
	capture.sink = trace->writer ? writer_sink(trace->writer) : NULL;

	const struct session_options session = { .capture = capture,
						 .builder = &building,
						 .scouted = !capture.include && !capture.taps };

	return session_start(&trace->session, &session, error);
}

static void release(struct spent_trace *trace)
{
	session_release(&trace->session);
	g_clear_pointer(&trace->writer, writer_destroy);
	setrlimit(RLIMIT_NOFILE, &trace->descriptors);
	g_atomic_int_set(&attached, false);
}

struct spent_trace *spent_attach(const struct spent_trace_options *options,
				 struct spent_error **error)
{
	g_autoptr(GError) cause = NULL;

	if (!g_atomic_int_compare_and_exchange(&attached, false, true)) {
		boundary_refuse(error, SPENT_ERROR_LIMIT,
				"this process has a trace attached already; detach that first");
		return NULL;
	}
	struct spent_trace *trace = g_new0(struct spent_trace, 1);

	getrlimit(RLIMIT_NOFILE, &trace->descriptors);
	if (start(trace, options, &cause))
		return trace;
	release(trace);
	spent_trace_free(trace);
	boundary_fail(error, cause);
	return NULL;
}

int spent_trace_fd(const struct spent_trace *trace)
{
	return trace->session.capture ? capture_fd(trace->session.capture) : -1;
}

bool spent_trace_step(struct spent_trace *trace, struct spent_error **error)
{
	g_autoptr(GError) cause = NULL;

	if (!trace->session.capture)
		return true;
	return (session_step(&trace->session, &cause) &&
		(!trace->writer || writer_check(trace->writer, &cause))) ||
	       boundary_fail(error, cause);
}

bool spent_trace_ended(const struct spent_trace *trace)
{
	return !trace->session.capture || capture_target_ended(trace->session.capture);
}

bool spent_trace_detach(struct spent_trace *trace, struct spent_error **error)
{
	g_autoptr(GError) cause = NULL;

	if (!trace->session.capture)
		return true;
	session_finish(&trace->session);
	builder_finish(trace->session.builder);
	bool written = !trace->writer || writer_finish(trace->writer, &cause);

	release(trace);
	return written || boundary_fail(error, cause);
}

struct spent_profile *spent_trace_profile(struct spent_trace *trace)
{
	return boundary_profile(builder_snapshot(trace->session.builder));
}

void spent_trace_free(struct spent_trace *trace)
{
	if (!trace)
		return;
	spent_trace_detach(trace, NULL);
	session_deinit(&trace->session);
	rules_deinit(&trace->rules);
	g_free(trace->pids);
	g_free(trace->cgroup);
	g_strfreev(trace->include);
	g_strfreev(trace->exclude);
	g_free(trace);
}
