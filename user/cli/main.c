/* Finds the command and runs it. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "stat", cmd_stat, "trace a process or a command, and print where its time went" },
	{ "record", cmd_record, "trace it into a recording" },
	{ "top", cmd_top, "watch it live" },
	{ "report", cmd_report, "print the tables of recordings or summaries" },
	{ "diff", cmd_diff, "show what got slower between two runs" },
	{ "export", cmd_export, "write them as a page, or for other tools" },
	{ "list", cmd_list, "show what can be traced, where its probes go, and at what price" },
	{ "presets", cmd_presets, "list and explain the built-in sets of regions" },
	{ "check", cmd_check, "show what this kernel and user allow" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: spent COMMAND [OPTION...]\n\n"
	      "Says where a running program's time went, with no rebuild and no restart.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  sudo spent stat -p 812 -d 10s\n"
	      "  sudo spent record -o run.rec -r 'parse_*' -- ./program input\n"
	      "  spent report run.rec --tree\n\n"
	      "`spent COMMAND --help` lists a command's options; `spent --version` prints the "
	      "version.\n",
	      out);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (strcmp(argv[0], commands[i].name) != 0)
			continue;
		g_autofree char *name = g_strconcat("spent ", argv[0], NULL);

		g_set_prgname(name);
		return commands[i].run(argc, argv);
	}
	cli_say("'%s' is not a command\n  `spent --help` lists them", argv[0]);
	return STATUS_ERROR;
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_ERROR;
	}
	if (g_str_equal(argv[1], "--version") || g_str_equal(argv[1], "-V")) {
		puts("spent " SPENT_VERSION);
		return STATUS_OK;
	}
	if (g_str_equal(argv[1], "help") && argc > 2) {
		char help[] = "--help";

		return run_command(2, (char *[]){ argv[2], help, NULL });
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1])) {
		print_usage(stdout);
		return STATUS_OK;
	}
	return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	/* Output is UTF-8, and numbers keep their C form, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	int status = run(argc, argv);

	if (fflush(stdout) != 0 || (ferror(stdout) && status == STATUS_OK)) {
		cli_say("cannot write to standard output: %s", g_strerror(errno));
		return STATUS_ERROR;
	}
	return status;
}
