#include "cli/region_filter.h"

#include <string.h>

#include "model/error.h"
#include "plan/near_names.h"
#include "plan/selector.h"

struct term {
	struct pattern *whole;	    /* a key may have a colon in it that starts no module */
	struct selector *selector;  /* NULL if the text is not one */
	struct pattern *name, *key; /* if the text is "name [key]" */
	bool matched;
	struct near_names near;
};

struct region_filter {
	const char *option;
	size_t count;
	struct term terms[];
};

static void split_label(struct term *term, char *text)
{
	char *bracket = strstr(text, " [");

	if (!bracket || !g_str_has_suffix(text, "]"))
		return;
	text[strlen(text) - 1] = 0;
	*bracket = 0;
	term->name = pattern_create(text);
	term->key = pattern_create(bracket + 2);
}

struct region_filter *region_filter_create(const char *option, char *const *texts, GError **error)
{
	size_t count = texts ? g_strv_length((char **)texts) : 0;
	g_autoptr(RegionFilter) filter = g_malloc0(sizeof(*filter) + count * sizeof(struct term));

	filter->option = option;
	for (; filter->count < count; filter->count++) {
		struct term *term = &filter->terms[filter->count];
		g_autofree char *text = g_strstrip(g_strdup(texts[filter->count]));

		if (!*text || strlen(text) > SELECTOR_LIMIT) {
			g_set_error(error, SPENT_ERROR, ERROR_USAGE,
				    "%s needs the name of a region", option);
			return NULL;
		}
		term->whole = pattern_create(text);
		term->selector = selector_create(text, NULL);
		split_label(term, text);
		term->near.wanted = pattern_text(term->whole);
	}
	return g_steal_pointer(&filter);
}

void region_filter_destroy(struct region_filter *filter)
{
	for (size_t i = 0; filter && i < filter->count; i++) {
		near_names_deinit(&filter->terms[i].near);
		pattern_destroy(filter->terms[i].whole);
		pattern_destroy(filter->terms[i].name);
		pattern_destroy(filter->terms[i].key);
		selector_destroy(filter->terms[i].selector);
	}
	g_free(filter);
}

static void strip_parameters(GString *name)
{
	const char *close = strrchr(name->str, ')');
	int depth = 0;

	/* Go's `pkg.(*T).method` goes on after its brackets. */
	if (!close || (close[1] && close[1] != ' '))
		return;
	for (const char *at = close; at > name->str; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			g_string_truncate(name, at - name->str);
			return;
		}
	}
}

static bool matches_name(const struct pattern *pattern, const char *name)
{
	if (pattern_match(pattern, name))
		return true;
	g_autoptr(GString) bare = g_string_new(name);

	strip_parameters(bare);
	if (pattern_match(pattern, bare->str))
		return true;
	strip_templates(bare);
	return pattern_match(pattern, bare->str);
}

static bool matches_region(const struct pattern *pattern, const struct region *region)
{
	for (char **alias = region->aliases; alias && *alias; alias++) {
		if (matches_name(pattern, *alias))
			return true;
	}
	return matches_name(pattern, region->name) ||
	       (region->key && pattern_match(pattern, region->key));
}

static bool matches_term(const struct term *term, const struct region *region)
{
	const struct selector *selector = term->selector;

	if (matches_region(term->whole, region))
		return true;
	if (term->key && region->key && pattern_match(term->key, region->key) &&
	    matches_name(term->name, region->name))
		return true;
	if (!selector || (selector->name && !selector->module) ||
	    !selector_names_module(selector, region->module))
		return false;
	return selector->name ? matches_region(selector->name, region)
			      : selector->address == region->address;
}

int region_filter_find(struct region_filter *filter, const struct region *region)
{
	int found = -1;

	for (size_t i = 0; i < filter->count; i++) {
		struct term *term = &filter->terms[i];

		if (matches_term(term, region)) {
			term->matched = true;
			found = (int)i;
		} else if (!term->matched) {
			near_names_offer(&term->near, region->name, region->name);
		}
	}
	return found;
}

bool region_filter_check(const struct region_filter *filter, GError **error)
{
	for (size_t i = 0; i < filter->count; i++) {
		const struct term *term = &filter->terms[i];
		g_autofree char *question = term->matched ? NULL : near_names_question(&term->near);

		if (!term->matched)
			return fail(error, ERROR_NO_MATCH, "%s: no region here matches '%s'%s%s",
				    filter->option, pattern_text(term->whole),
				    question ? "\n  " : "", question ? question : "");
	}
	return true;
}
