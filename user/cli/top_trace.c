#include "cli/top_trace.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "model/units.h"
#include "process/process.h"

struct top_trace *top_trace_create(char *const *argv, GError **error)
{
	g_autofree char *period = NULL;
	const GOptionEntry entries[] = {
		{ "interval", 'I', 0, G_OPTION_ARG_FILENAME, &period,
		  "How often the view is renewed (default: 1s)", "TIME" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = cli_options(
		"(-p PID | --cgroup PATH | -- COMMAND...)",
		"Shows where a process's time is going now, and prints the totals at the end.",
		"  sudo spent top -p 812\n"
		"  sudo spent top -p 812 -r '*Command' --sort p99\n",
		entries);
	g_autoptr(TopTrace) trace = g_new0(struct top_trace, 1);
	int argc = (int)g_strv_length((char **)argv);

	trace->words = g_memdup2(argv, (argc + 1) * sizeof(*argv));
	trace->period_ns = NS_PER_S;
	output_add_options(&trace->output, context);
	if (!target_parse(&trace->target, context, argc, trace->words, error) ||
	    (period && !parse_interval(period, &trace->period_ns, error)))
		return NULL;
	return g_steal_pointer(&trace);
}

void top_trace_destroy(struct top_trace *trace)
{
	live_deinit(&trace->live);
	slicer_deinit(&trace->slicer);
	output_deinit(&trace->output);
	target_deinit(&trace->target);
	g_free(trace->words);
	g_free(trace);
}

void top_trace_rejoin(struct top_trace *trace, pid_t launched)
{
	trace->launched = launched;
	trace->target.command = NULL;
	trace->target.capture.pids = &trace->launched;
	trace->target.capture.pid_count = 1;
	trace->target.capture.follow = true;
}

void top_trace_drop_ended(struct top_trace *trace)
{
	GArray *pids = trace->target.pids;

	for (guint i = pids->len; i-- > 0 && pids->len > 1;) {
		if (!process_live_thread(g_array_index(pids, pid_t, i)))
			g_array_remove_index(pids, i);
	}
	trace->target.capture.pid_count = pids->len;
}

void top_trace_narrow(struct top_trace *trace, const char *selector)
{
	struct target *target = &trace->target;

	g_strfreev(target->under);
	target->under = g_strdupv((char *[]){ (char *)selector, NULL });
	target->scouted = true;
	target->automatic = false;
	target->capture.include = target->capture.scope = target->under;
	target->capture.taps = NULL;
	target->capture.executable_functions = false;
}

bool top_trace_start(struct top_trace *trace, GError **error)
{
	return live_start(&trace->live, &trace->target,
			  slicer_init(&trace->slicer, trace->period_ns), error);
}

char *selector_for(const struct region *function, bool has_namesake)
{
	GString *selector = g_string_new(function->module ?: "*");

	g_strdelimit(selector->str, ":/[\\", '?');
	g_string_append_c(selector, ':');
	if (function->address && (has_namesake || strstr(function->name, "+0x"))) {
		g_string_append_printf(selector, "0x%" PRIx64, function->address);
		return g_string_free(selector, FALSE);
	}
	/* A selector that is a function's whole name chooses it alone, wildcards or not. */
	return g_string_free(g_string_append(selector, function->name), FALSE);
}
