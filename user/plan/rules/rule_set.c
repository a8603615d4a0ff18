#include "plan/rules/rule_set.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/error.h"
#include "plan/near_names.h"
#include "plan/rules/parser.h"

static void origin_destroy(void *data)
{
	struct rule_origin *origin = data;

	g_ptr_array_unref(origin->options);
	g_free(origin->about);
	g_free(origin->name);
	g_free(origin);
}

static void variable_destroy(void *data)
{
	struct variable *variable = data;

	g_clear_error(&variable->unset);
	g_free(variable->name);
	g_free(variable);
}

struct rule_set *rule_set_create(bool developer)
{
	struct rule_set *set = g_new(struct rule_set, 1);

	set->rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_destroy);
	set->origins = g_ptr_array_new_with_free_func(origin_destroy);
	set->variables = g_ptr_array_new_with_free_func(variable_destroy);
	set->developer = developer;
	return set;
}

void rule_set_destroy(struct rule_set *set)
{
	if (!set)
		return;
	g_ptr_array_unref(set->rules);
	g_ptr_array_unref(set->origins);
	g_ptr_array_unref(set->variables);
	g_free(set);
}

/* Windows editors save UTF-16 with a byte-order mark. A comment may be in any encoding. */
static char *decode(const char *bytes, size_t size)
{
	bool wide = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	char *converted =
		wide ? g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL) : NULL;
	char *text = converted ? converted : g_utf8_make_valid(bytes, (gssize)size);
	char *to = text;

	for (const char *from = text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0); *from; from++)
		if (from[0] != '\r' || from[1] != '\n')
			*to++ = (char)(*from == '\r' ? '\n' : *from);
	*to = 0;
	return text;
}

static bool check_options(const struct rule_origin *origin, char *const *options, GError **error)
{
	g_autoptr(GString) known = g_string_new(NULL);

	for (size_t i = 0; i < origin->options->len; i += 2)
		g_string_append_printf(known, " %s", (char *)origin->options->pdata[i]);
	for (; options && *options; options++) {
		unsigned index;

		if (!g_ptr_array_find_with_equal_func(origin->options, *options, g_str_equal,
						      &index) ||
		    index % 2)
			return fail(error, ERROR_USAGE, "%s has no option '%s'\n  it has%s",
				    origin->name, *options, known->len ? known->str : " none");
	}
	return true;
}

bool rule_set_add(struct rule_set *set, const char *origin, const char *bytes, size_t size,
		  char *const *options, GError **error)
{
	if (size > RULE_TEXT_LIMIT)
		return fail(error, ERROR_LIMIT, "%s is larger than 1 MiB, the limit for rules",
			    origin);

	g_autofree char *text = decode(bytes, size);
	struct rule_origin *added = g_new0(struct rule_origin, 1);
	struct parser parser = { .scanner = { .origin = origin, .text = text, .at = text },
				 .set = set,
				 .options = options };

	added->name = g_strdup(origin);
	added->options = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(set->origins, added);
	parse_rules(&parser);
	if (parser.scanner.error) {
		g_propagate_error(error, parser.scanner.error);
		return false;
	}
	if (!parser.rule)
		return fail(error, ERROR_USAGE, "%s has no rules", origin);
	return check_options(added, options, error);
}

const struct preset *builtin_preset(const char *name, GError **error)
{
	struct near_names near = { .wanted = name };

	for (const struct preset *preset = builtin_presets(); preset->name; preset++)
		if (g_ascii_strcasecmp(preset->name, name) == 0)
			return preset;
	for (const struct preset *preset = builtin_presets(); preset->name; preset++)
		near_names_offer(&near, preset->name,
				 g_str_has_prefix(preset->name, name) ? name : preset->name);

	g_autofree char *question = near_names_question(&near);

	g_set_error(error, SPENT_ERROR, ERROR_USAGE,
		    "'%s' is neither a preset nor a file\n  %s%s`spent presets` lists the presets",
		    name, question ? question : "", question ? " " : "");
	near_names_deinit(&near);
	return NULL;
}

/* Reads no further than the limit, because the file may be a pipe or a device. */
static bool add_file(struct rule_set *set, const char *path, char *const *options, GError **error)
{
	g_autoptr(GString) buffer = g_string_sized_new(RULE_TEXT_LIMIT + 1);
	char *bytes = buffer->str;
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(bytes, 1, RULE_TEXT_LIMIT + 1, file) : 0;
	bool failed = !file || ferror(file);
	int cause = errno;

	if (file)
		fclose(file);
	if (failed)
		return fail(error, ERROR_USAGE, "cannot read the preset %s: %s", path,
			    g_strerror(cause));
	return rule_set_add(set, path, bytes, size, options, error);
}

static bool has_origin(const struct rule_set *set, const char *name)
{
	for (size_t i = 0; i < set->origins->len; i++)
		if (strcmp(((struct rule_origin *)set->origins->pdata[i])->name, name) == 0)
			return true;
	return false;
}

bool rule_set_add_preset(struct rule_set *set, const char *request, GError **error)
{
	g_autofree char *name = g_strdup(request);
	char *colon = g_file_test(name, G_FILE_TEST_EXISTS) ? NULL : strrchr(g_strstrip(name), ':');
	g_auto(GStrv) options = colon ? g_strsplit(colon + 1, ",", -1) : NULL;

	if (colon)
		*colon = 0;
	for (char **option = options; option && *option; option++)
		g_strstrip(*option);

	const struct preset *preset = builtin_preset(name, NULL);

	if (has_origin(set, preset ? preset->name : name))
		return fail(error, ERROR_USAGE,
			    "the preset %s is given twice, and would count twice", name);
	if (preset)
		return rule_set_add(set, preset->name, preset->text, strlen(preset->text), options,
				    error);
	if (strchr(name, '/') || g_file_test(name, G_FILE_TEST_EXISTS))
		return add_file(set, name, options, error);
	return builtin_preset(name, error);
}

void rule_set_add_markers(struct rule_set *set)
{
	if (rule_set_add_preset(set, "markers", NULL))
		((struct rule_origin *)set->origins->pdata[set->origins->len - 1])->silent = true;
}

bool rule_set_finish(const struct rule_set *set, GError **error)
{
	for (size_t i = 0; i < set->variables->len; i++) {
		const struct variable *variable = set->variables->pdata[i];

		if (variable->unset)
			return fail(error, ERROR_USAGE, "%s", variable->unset->message);
	}
	return true;
}
