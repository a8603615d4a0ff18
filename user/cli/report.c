/* spent report: the tables of a recording. */
#include <errno.h>
#include <fcntl.h>

#include "analysis/builder.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "store/reader.h"

int cmd_report(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = cli_options("FILE", "Prints the tables of a recording.",
							"  spent report run.rec --tree\n", NULL);
	g_auto(Output) output = { 0 };
	g_autoptr(GError) error = NULL;

	output_add_options(&output, context);
	if (!cli_parse(context, &argc, &argv, &error) || !output_prepare(&output, &error))
		return cli_fail(error);
	int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;

	if (fd < 0) {
		cli_say("name one recording that can be read");
		return STATUS_ERROR;
	}
	g_autoptr(Reader) reader = reader_open(fd, argv[1], &error);
	g_autoptr(Builder) builder = builder_create(NULL);

	if (!reader || !reader_replay(reader, NULL, builder_sink(builder), &error))
		return cli_fail(error);
	g_autoptr(Profile) profile = builder_snapshot(builder);

	profile->cut_short = !profile->progress.final;
	return output_write(&output, profile, stdout, &error) ? STATUS_OK : cli_fail(error);
}
