#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

#include "model/error.h"
#include "model/text.h"

/* The short options that take a value, in any command. */
#define VALUE_OPTIONS "Idefoprx"

void cli_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *printable = text_printable_lines(message);

	fprintf(stderr, "spent: %s\n", printable);
}

int cli_fail(const GError *error)
{
	cli_say("%s", error->message);
	return STATUS_ERROR;
}

GOptionContext *cli_options(const char *arguments, const char *summary, const char *examples,
			    const GOptionEntry *entries)
{
	GOptionContext *context = g_option_context_new(arguments);
	g_autofree char *description = g_strconcat("Examples:\n", examples, NULL);

	g_option_context_set_summary(context, summary);
	g_option_context_set_description(context, description);
	if (entries)
		g_option_context_add_main_entries(context, entries, NULL);
	return context;
}

/* GOption wants `-p 123`, and the habit from getopt is `-p123`. Arguments last until the exit. */
static void split_joined_values(int *argc, char ***argv)
{
	static GSList *kept;
	GPtrArray *split = g_ptr_array_new();
	bool options = true;

	kept = g_slist_prepend(kept, split);
	for (int i = 0; i < *argc; i++) {
		char *argument = (*argv)[i];

		options &= !g_str_equal(argument, "--");
		if (options && argument[0] == '-' && argument[1] &&
		    strchr(VALUE_OPTIONS, argument[1]) && argument[2]) {
			g_ptr_array_add(split,
					(char *)g_intern_string((char[]){ '-', argument[1], 0 }));
			argument += 2;
		}
		g_ptr_array_add(split, argument);
	}
	*argc = (int)split->len;
	g_ptr_array_add(split, NULL);
	*argv = (char **)split->pdata;
}

bool cli_parse(GOptionContext *context, int *argc, char ***argv, GError **error)
{
	g_autoptr(GError) cause = NULL;

	split_joined_values(argc, argv);
	if (g_option_context_parse(context, argc, argv, &cause))
		return true;
	return fail(error, ERROR_USAGE, "%s\n  `%s --help` lists the options", cause->message,
		    g_get_prgname());
}
