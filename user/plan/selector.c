#include "plan/selector.h"

#include <string.h>

#include "model/error.h"

/* The colon that ends MODULE is neither half of `::` nor inside `[abi:cxx11]`. */
static char *find_module_end(char *text)
{
	for (char *at = text; *at; at++) {
		if (at[0] == '[' && strchr(at, ']'))
			at = strchr(at, ']');
		else if (at[0] == ':' && at[1] == ':')
			at++;
		else if (at[0] == ':')
			return at;
	}
	return NULL;
}

static bool is_address(const char *text)
{
	return g_ascii_strncasecmp(text, "0x", 2) == 0;
}

static bool parse(struct selector *selector, char *text, GError **error)
{
	char *colon = find_module_end(text);
	char *plus = colon ? NULL : strrchr(text, '+');
	char *end = plus && is_address(g_strchug(plus + 1)) ? plus : colon;
	char *name = g_strstrip(end ? end + 1 : text);
	int column = (int)(name - text) + 1;

	if (end) {
		*end = 0;

		/* People paste paths, and modules are known by their base names. */
		const char *slash = strrchr(g_strstrip(text), '/');
		const char *module = slash ? slash + 1 : text;

		if (!*module)
			return fail(error, ERROR_USAGE,
				    "selector '%s', column 1: a module must come before '%c'",
				    selector->text, colon ? ':' : '+');
		selector->module = pattern_create(module);
	}
	if (!*name)
		return fail(error, ERROR_USAGE,
			    "selector '%s', column %d: a function is missing; '*' is all of them",
			    selector->text, column);
	if (!is_address(name)) {
		selector->name = pattern_create(g_str_has_prefix(name, "::") ? name + 2 : name);
		return true;
	}
	selector->executable_only = !selector->module;
	if (!g_ascii_string_to_unsigned(name + 2, 16, 0, UINT64_MAX, &selector->address, NULL))
		return fail(error, ERROR_USAGE,
			    "selector '%s', column %d: '%s' is not a hexadecimal address",
			    selector->text, column, name);
	return true;
}

struct selector *selector_create(const char *text, GError **error)
{
	if (strlen(text) > SELECTOR_LIMIT) {
		g_set_error(error, SPENT_ERROR, ERROR_LIMIT, "a selector is longer than %d bytes",
			    SELECTOR_LIMIT);
		return NULL;
	}

	struct selector *selector = g_new0(struct selector, 1);
	g_autofree char *scratch = g_strstrip(g_strdup(text));

	selector->text = g_strdup(scratch);
	if (!parse(selector, scratch, error))
		g_clear_pointer(&selector, selector_destroy);
	return selector;
}

void selector_destroy(struct selector *selector)
{
	if (!selector)
		return;
	pattern_destroy(selector->module);
	pattern_destroy(selector->name);
	g_free(selector->text);
	g_free(selector->miss);
	g_free(selector);
}

/* `libz`, `libz.so` and `libz.so.1` all name libz.so.1.2.13. */
static bool module_is(const struct pattern *module, const char *name)
{
	if (!name)
		return false;

	g_autofree char *shorter = g_strdup(name);
	const char *extension = strstr(shorter, ".so");

	while (!pattern_match(module, shorter)) {
		char *dot = strrchr(shorter, '.');

		if (!extension || !dot || dot < extension)
			return false;
		*dot = 0;
	}
	return true;
}

bool selector_names_module(const struct selector *selector, const char *module)
{
	return !selector->module || module_is(selector->module, module);
}

bool selector_applies(const struct selector *selector, const struct candidate *candidate)
{
	if (!selector->module)
		return candidate->executable || !selector->executable_only;
	return module_is(selector->module, binary_name(candidate->binary)) ||
	       module_is(selector->module, binary_soname(candidate->binary)) ||
	       (candidate->executable && module_is(selector->module, candidate->program_name));
}
