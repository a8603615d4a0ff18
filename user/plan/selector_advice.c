/* Why a selector matched nothing, and what to try. Only a failing run pays for any of this. */
#include <string.h>

#include "binary/name.h"
#include "binary/usdt.h"
#include "plan/near_names.h"
#include "plan/selector.h"

#define MODULES_SHOWN 12

static void list_modules(const GPtrArray *binaries, GString *message)
{
	g_string_append(message, "\n  its modules are");
	for (size_t i = 0; i < MIN(binaries->len, MODULES_SHOWN); i++)
		g_string_append_printf(message, "%s %s", i ? "," : "",
				       binary_name(binaries->pdata[i]));
	if (binaries->len > MODULES_SHOWN)
		g_string_append_printf(message, " and %u more", binaries->len - MODULES_SHOWN);
}

static bool matches_raw(struct selector *selector, const char *raw)
{
	return pattern_match_symbol(selector->name, &(struct symbol){ .name = raw });
}

static char *find_in_other_module(struct selector *selector, struct binary *binary)
{
	size_t count = 0;
	const struct symbol *symbols = selector->module ? binary_symbols(binary, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		if (pattern_match_symbol(selector->name, &symbols[i]) == MATCH_EXACT)
			return g_strdup_printf("it is in another module: try '%s:%s'",
					       binary_name(binary), pattern_text(selector->name));
	return NULL;
}

static char *find_inlined(struct selector *selector, struct binary *binary)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GString) text = g_string_new(NULL);

	binary_inlined_names(binary, names);
	for (size_t i = 0; i < names->len; i++) {
		if (!matches_raw(selector, names->pdata[i]))
			continue;
		name_demangle(names->pdata[i], NAME_FULL, text);
		return g_strdup_printf("%s was inlined into all its callers in %s; trace one of "
				       "those, or build it with the noinline attribute",
				       text->str, binary_name(binary));
	}
	return NULL;
}

static char *find_import(struct selector *selector, struct binary *binary)
{
	size_t count;
	const struct import *imports = binary_imports(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (matches_raw(selector, imports[i].name))
			return g_strdup_printf("%s calls it, but a library defines it",
					       binary_name(binary));
	return NULL;
}

static const char *last_component(const char *name)
{
	const char *last = name;

	for (const char *at = name; *at; at++)
		if ((*at == ':' || *at == '.') && at[1])
			last = at + 1;
	return last;
}

static void offer_functions(struct near_names *near, struct binary *binary)
{
	g_autoptr(GString) stem = g_string_new(NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++) {
		symbol_stem(&symbols[i], stem);
		if (name_demangle(stem->str, NAME_BARE, text))
			strip_templates(text);
		near_names_offer(near, text->str, text->str);
		if (last_component(text->str) != text->str)
			near_names_offer(near, text->str, last_component(text->str));
	}
}

/* A glob for the longer of what the two names have in common at their start and their end. */
static char *common_glob(const char *wanted, const char *found)
{
	size_t wanted_length = strlen(wanted), found_length = strlen(found);
	size_t shorter = MIN(wanted_length, found_length), start = 0, end = 0;

	while (start < shorter && wanted[start] == found[start])
		start++;
	while (end < shorter && wanted[wanted_length - 1 - end] == found[found_length - 1 - end])
		end++;
	if (start >= end)
		return g_strdup_printf("%.*s*", (int)start, found);

	const char *tail = found + found_length - end;
	const char *word = strpbrk(tail, "_ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	return g_strconcat("*", word && strlen(word) > 3 && end < shorter ? word : tail, NULL);
}

static bool has_markers(const GPtrArray *binaries)
{
	for (size_t i = 0; i < binaries->len; i++) {
		size_t count;
		const struct usdt_probe *probes = binary_probes(binaries->pdata[i], &count);

		while (count--)
			if (strcmp(probes[count].provider, "spent") == 0)
				return true;
	}
	return false;
}

static void suggest(const struct selector *selector, const GPtrArray *binaries,
		    const char *list_target, GString *message)
{
	g_autofree char *wanted = g_strdup(pattern_text(selector->name));
	char *parameters = strrchr(wanted, '(');
	struct near_names near = { .wanted = wanted };

	if (parameters && parameters > wanted && parameters[-1] != '.')
		*parameters = 0;
	g_strstrip(g_strdelimit(wanted, "*", ' '));
	for (size_t i = 0; i < binaries->len; i++)
		offer_functions(&near, binaries->pdata[i]);

	g_autofree char *question = near_names_question(&near);

	if (question && near.names[0]) {
		g_autofree char *glob = common_glob(wanted, near.names[0]);
		g_autofree char *quoted = g_shell_quote(glob);

		g_string_append_printf(message, "\n  %s `spent list %s %s` shows them all",
				       question, list_target, quoted);
	} else {
		g_string_append_printf(message,
				       "\n  `spent list %s` shows what has a name; a stripped "
				       "file's other functions need its debug file, or an address",
				       list_target);
	}
	if (has_markers(binaries))
		g_string_append(message,
				"\n  markers are no functions: --preset markers traces them");
	near_names_deinit(&near);
}

static char *find_reason(struct selector *selector, const GPtrArray *binaries)
{
	char *(*const finders[])(struct selector *, struct binary *) = { find_in_other_module,
									 find_import,
									 find_inlined };
	char *reason = g_strdup(selector->miss);

	for (size_t i = 0; !reason && selector->name && i < G_N_ELEMENTS(finders); i++)
		for (size_t j = 0; !reason && j < binaries->len; j++)
			reason = finders[i](selector, binaries->pdata[j]);
	return reason;
}

void selector_explain(struct selector *selector, const GPtrArray *binaries, const char *target,
		      const char *list_target, GString *message)
{
	if (selector->module && !selector->module_matched) {
		g_string_append_printf(message, "no module matches '%s' in %s",
				       pattern_text(selector->module), target);
		if (pattern_match(selector->module, "usdt"))
			g_string_append(message,
					"\n  a probe is traced by a rule: -e 'span "
					"usdt(PROVIDER:NAME)' or -e 'count usdt(PROVIDER:NAME)'");
		else
			list_modules(binaries, message);
		return;
	}
	if (selector->name && !strcmp(pattern_text(selector->name), "*")) {
		g_string_append_printf(
			message,
			"no function matches '%s' in %s\n  the file is stripped: "
			"install its debug file, or select functions of its libraries",
			selector->text, target);
		return;
	}

	g_autofree char *reason = find_reason(selector, binaries);

	g_string_append_printf(message, "no function matches '%s' in %s", selector->text, target);
	if (reason)
		g_string_append_printf(message, "\n  %s", reason);
	else if (selector->name)
		suggest(selector, binaries, list_target, message);
}
