/* spent stat: trace, then print the tables. */
#include "cli/cli.h"
#include "cli/interval.h"
#include "cli/live.h"
#include "cli/output.h"

int cmd_stat(int argc, char **argv)
{
	g_autoptr(GOptionContext) context =
		cli_options("(-p PID | --cgroup PATH | -- COMMAND...)",
			    "Traces a process or a command, and prints where its time went.",
			    "  sudo spent stat -p 812 -d 10s\n"
			    "  sudo spent stat -p 812 -r '*Command' --threads\n"
			    "  sudo spent stat -r 'libz*:*' --json run.json -- ./program input\n",
			    NULL);
	g_auto(Target) target = { 0 };
	g_auto(Output) output = { 0 };
	g_auto(Interval) interval = { 0 };
	g_auto(Live) live = { 0 };
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) unwritten = NULL;

	output_add_options(&output, context);
	interval_add_options(&interval, context);
	if (!target_parse(&target, context, argc, argv, &error) ||
	    !interval_prepare(&interval, &target, &output, &error) ||
	    !output_prepare(&output, NULL, &error) ||
	    !live_start(&live, &target, interval.sink, &error))
		return cli_fail(error);
	/* What was seen before a failure is still worth showing. */
	interval_run(&interval, &live, &error);

	g_autoptr(Profile) profile = builder_snapshot(live.builder);
	bool taken = target.command || output_takes_stdout(&output) || interval.takes_stdout;
	FILE *tables = taken ? stderr : stdout;

	if (!output_write(&output, profile, tables, &unwritten) && error)
		cli_fail(unwritten);
	return live_exit(&live, error ?: unwritten);
}
