/* An input is a preset file, and also what a target might hand to the functions on text. */
#include "plan/rules/hooks.h"
#include "plan/rules/texts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rule_set *set = rule_set_create(true);
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	g_autoptr(GString) result = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (rule_set_add(set, "input", (const char *)data, size, NULL, &error) &&
	    rule_set_finish(set, &error))
		placer_destroy(placer_create(set));
	else
		g_assert_true(g_str_has_prefix(error->message, "input"));
	rule_set_destroy(set);
	fold_literals(text, result);
	template_argument(text, (int64_t)size % 4, result);
	return 0;
}
