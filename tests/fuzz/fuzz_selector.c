/* The first line is a selector, and the rest a symbol. */
#include <string.h>

#include "plan/near_names.h"
#include "plan/selector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	char *newline = text ? strchr(text, '\n') : NULL;

	if (!newline)
		return 0;
	*newline = 0;

	struct symbol symbol = { .name = newline + 1, .flags = size % 2 ? SYMBOL_GO : 0 };
	struct selector *selector = selector_create(text, NULL);
	struct near_names near = { .wanted = text };
	g_autoptr(GString) stripped = g_string_new(symbol.name);

	if (selector && selector->name)
		pattern_match_symbol(selector->name, &symbol);
	selector_destroy(selector);
	strip_templates(stripped);
	near_names_offer(&near, symbol.name, symbol.name);
	g_free(near_names_question(&near));
	near_names_deinit(&near);
	return 0;
}
