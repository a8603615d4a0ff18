#include "cli/rule_options.h"

#include "model/error.h"

void rule_options_add(struct rule_options *options, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "preset", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->presets,
		  "Trace by a set of rules; `spent presets` lists them", "NAME|FILE" },
		{ "rule", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->texts,
		  "Trace by a rule, such as 'time malloc by arg0'", "RULE" },
		{ "level", 0, 0, G_OPTION_ARG_FILENAME, &options->level,
		  "Which markers and rules to collect (default: user)", "user|developer" },
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool rule_options_apply(struct rule_options *options, bool by_default,
			struct capture_options *capture, GError **error)
{
	const char *level = options->level ? g_strstrip(options->level) : "user";
	bool developer = g_ascii_strcasecmp(level, "developer") == 0;

	if (!developer && g_ascii_strcasecmp(level, "user") != 0)
		return fail(error, ERROR_USAGE, "--level is user or developer, not '%s'", level);

	const struct rule_request request = { options->presets, options->texts, developer,
					      by_default };

	return rules_apply(&options->applied, &request, capture, error);
}

void rule_options_deinit(struct rule_options *options)
{
	rules_deinit(&options->applied);
	g_strfreev(options->presets);
	g_strfreev(options->texts);
	g_free(options->level);
}
