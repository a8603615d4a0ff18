/* spent record: trace into a recording. */
#include <unistd.h>

#include "api/quote.h"
#include "cli/cli.h"
#include "cli/live.h"
#include "cli/output.h"
#include "cli/slower.h"
#include "model/error.h"
#include "model/units.h"
#include "store/writer.h"

static bool is_writing(void *writer, GError **error)
{
	return writer_check(writer, error);
}

static bool check_path(const char *path, const struct target *target, GError **error)
{
	if (g_strcmp0(path, "-") != 0 || (!target->command && !isatty(STDOUT_FILENO)))
		return true;
	return fail(error, ERROR_USAGE, "-o - needs standard output, which %s",
		    target->command ? "the command keeps" : "is a terminal");
}

static void say_recorded(const struct live *live, const struct writer *writer)
{
	const struct progress *progress = capture_progress(live->capture);
	g_autofree char *quoted = quote_for_shell(writer_path(writer));

	cli_say("recorded %s events in %s, %s lost\n  `spent report %s` shows them (%s)",
		format_count(progress->recorded).text, format_duration(progress->time_ns).text,
		format_count(progress->lost).text, quoted, format_size(writer_size(writer)).text);
}

/* The recording may lack what the tables have, so they are printed in its place. */
static void salvage(struct live *live, const struct writer *writer)
{
	g_autoptr(Profile) profile = builder_snapshot(live->builder);
	g_auto(Output) output = { 0 };

	if (output_prepare(&output, NULL, NULL))
		output_write(&output, profile, stderr, NULL);
	if (capture_progress(live->capture)->recorded)
		cli_say("what could be recorded is in %s", writer_path(writer));
}

int cmd_record(int argc, char **argv)
{
	g_autofree char *path = NULL;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
		  "Where to write it (default: a new file here)", "FILE" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context =
		cli_options("(-p PID | --cgroup PATH | -- COMMAND...)",
			    "Traces a process or a command into a recording, for `spent report`.",
			    "  sudo spent record -p 812 -d 1m -o server.rec\n"
			    "  sudo spent record -p 812 --slower-than processCommand=10ms\n"
			    "  sudo spent record -r 'parse_*' -- ./program input\n",
			    entries);
	g_auto(Target) target = { 0 };
	g_autoptr(Writer) writer = NULL;
	g_auto(Slower) slower = { 0 };
	g_auto(Live) live = { 0 };
	g_autoptr(GError) error = NULL;

	slower_add_options(&slower, &target, context);
	if (!target_parse(&target, context, argc, argv, &error) ||
	    !slower_prepare(&slower, &error) || !check_path(path, &target, &error) ||
	    !(writer = writer_create(path, &error)) ||
	    !live_start(&live, &target, slower_sink(&slower, writer, &live), &error))
		return cli_fail(error);
	if (live_run(&live, is_writing, writer, &error) && writer_finish(writer, &error))
		say_recorded(&live, writer);
	else
		salvage(&live, writer);
	slower_conclude(&slower);
	return live_exit(&live, error);
}
