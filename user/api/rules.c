#include "api/rules.h"

#include <string.h>

#include "capture/rules/interpreter.h"
#include "model/error.h"

static bool read_rules(struct rule_set *set, const struct rule_request *request, GError **error)
{
	for (char *const *preset = request->presets; preset && *preset; preset++)
		if (!rule_set_add_preset(set, *preset, error))
			return false;
	for (size_t i = 0; request->texts && request->texts[i]; i++) {
		g_autofree char *origin =
			request->texts[1] ? g_strdup_printf("-e #%zu", i + 1) : g_strdup("-e");
		const char *text = request->texts[i];

		if (!rule_set_add(set, origin, text, strlen(text), NULL, error))
			return false;
	}
	if (set->origins->len && !set->rules->len)
		return fail(error, ERROR_USAGE,
			    "every rule is switched off\n  give --level developer, or the preset's "
			    "options as FILE:OPTION");
	return rule_set_finish(set, error);
}

bool rules_apply(struct rules *rules, const struct rule_request *request,
		 struct capture_options *capture, GError **error)
{
	rules->set = rule_set_create(request->developer);
	if (!read_rules(rules->set, request, error))
		return false;
	if (request->by_default && !rules->set->rules->len) {
		rule_set_add_markers(rules->set);
		capture->executable_functions = true;
	}
	if (rules->set->rules->len) {
		rules->interpreter = interpreter_create(rules->set);
		capture->taps = interpreter_client(rules->interpreter);
	}
	return true;
}

void rules_deinit(struct rules *rules)
{
	interpreter_destroy(rules->interpreter);
	rule_set_destroy(rules->set);
}
