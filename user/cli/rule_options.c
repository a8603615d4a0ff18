#include "cli/rule_options.h"

#include <string.h>

#include "capture/rules/interpreter.h"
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

static bool read_rules(struct rule_options *options, GError **error)
{
	for (char **preset = options->presets; preset && *preset; preset++)
		if (!rule_set_add_preset(options->set, *preset, error))
			return false;
	for (size_t i = 0; options->texts && options->texts[i]; i++) {
		g_autofree char *origin =
			options->texts[1] ? g_strdup_printf("-e #%zu", i + 1) : g_strdup("-e");
		const char *text = options->texts[i];

		if (!rule_set_add(options->set, origin, text, strlen(text), NULL, error))
			return false;
	}
	if (options->set->origins->len && !options->set->rules->len)
		return fail(error, ERROR_USAGE,
			    "every rule is switched off\n  give --level developer, or the preset's "
			    "options as FILE:OPTION");
	return rule_set_finish(options->set, error);
}

bool rule_options_apply(struct rule_options *options, bool by_default,
			struct capture_options *capture, GError **error)
{
	const char *level = options->level ? g_strstrip(options->level) : "user";
	bool developer = g_ascii_strcasecmp(level, "developer") == 0;

	if (!developer && g_ascii_strcasecmp(level, "user") != 0)
		return fail(error, ERROR_USAGE, "--level is user or developer, not '%s'", level);
	options->set = rule_set_create(developer);
	if (!read_rules(options, error))
		return false;
	if (by_default && !options->set->rules->len) {
		rule_set_add_markers(options->set);
		capture->executable_functions = true;
	}
	if (options->set->rules->len) {
		options->interpreter = interpreter_create(options->set);
		capture->taps = interpreter_client(options->interpreter);
	}
	return true;
}

void rule_options_deinit(struct rule_options *options)
{
	interpreter_destroy(options->interpreter);
	rule_set_destroy(options->set);
	g_strfreev(options->presets);
	g_strfreev(options->texts);
	g_free(options->level);
}
