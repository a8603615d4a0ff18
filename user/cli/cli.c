#include "cli/cli.h"

#include <stdio.h>

#include "model/error.h"
#include "model/text.h"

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

bool cli_parse(GOptionContext *context, int *argc, char ***argv, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (g_option_context_parse(context, argc, argv, &cause))
		return true;
	return fail(error, ERROR_USAGE, "%s\n  `%s --help` lists the options", cause->message,
		    g_get_prgname());
}
