/* spent presets: lists the built-in presets, explains one, or checks a file. */
#include <stdio.h>

#include "cli/cli.h"
#include "model/text.h"
#include "plan/rules/rule_set.h"

static bool describe(const char *name, GError **error)
{
	struct rule_set *set = rule_set_create(true);
	bool good = rule_set_add_preset(set, name, error) && rule_set_finish(set, error);
	const struct rule_origin *origin = good ? set->origins->pdata[0] : NULL;
	g_autoptr(GString) text = g_string_new(NULL);

	if (origin)
		g_string_printf(text, "%-13s %s\n", origin->name,
				origin->about ? origin->about : "has no mistakes");
	for (size_t i = 0; origin && i < origin->options->len; i += 2)
		g_string_append_printf(text, "  :%-12s %s\n", (char *)origin->options->pdata[i],
				       (char *)origin->options->pdata[i + 1]);

	g_autofree char *printable = text_printable_lines(text->str);

	fputs(printable, stdout);
	rule_set_destroy(set);
	return good;
}

int cmd_presets(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GOptionContext) context = cli_options(
		"[NAME | FILE]...",
		"Lists the built-in presets. With a NAME, prints that preset's rules and "
		"their explanation.\nWith a FILE, checks it for mistakes.",
		"  spent presets openmp\n  spent presets postgres >mine.spent", NULL);

	if (!cli_parse(context, &argc, &argv, &error))
		return cli_fail(error);
	for (int i = 1; i < argc; i++) {
		const struct preset *preset = builtin_preset(argv[i], NULL);

		if (preset)
			fputs(preset->text, stdout);
		else if (!describe(argv[i], &error))
			return cli_fail(error);
	}
	if (argc > 1)
		return STATUS_OK;
	for (const struct preset *preset = builtin_presets(); preset->name; preset++)
		if (!describe(preset->name, &error))
			return cli_fail(error);
	puts("\nUse one with --preset NAME[:OPTION]. `spent presets NAME` explains it.");
	return STATUS_OK;
}
