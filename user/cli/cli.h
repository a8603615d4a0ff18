/* What the commands share: exit statuses, messages and option parsing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum status {
	STATUS_OK = 0,
	STATUS_GATE_FAILED = 1,
	STATUS_ERROR = 2,
};

/* argv[0] is the command's name. Each returns the exit status. */
int cmd_stat(int argc, char **argv);
int cmd_record(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_diff(int argc, char **argv);
int cmd_export(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_presets(int argc, char **argv);

/* Writes "spent: ", the text made printable, and a newline to standard error. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Says the error, which stays the caller's, and returns STATUS_ERROR. */
int cli_fail(const GError *error);

/*
 * A parser with --help for one command; add option groups to it. Use G_OPTION_ARG_FILENAME for
 * text, since it passes any bytes in any locale. `entries` may be NULL.
 */
GOptionContext *cli_options(const char *arguments, const char *summary, const char *examples,
			    const GOptionEntry *entries);
/* Leaves the command's name and what is not an option in `argv`. */
bool cli_parse(GOptionContext *context, int *argc, char ***argv, GError **error);

#define CLI_DEBUGINFOD_OPTION(flag) \
	{ \
		"debuginfod", 0, 0, G_OPTION_ARG_NONE, flag, \
			"Fetch missing symbols from $DEBUGINFOD_URLS", NULL \
	}
