#include "plan/rules/texts.h"

#include <stdbool.h>
#include <string.h>

static bool is_word_byte(char byte)
{
	return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (unsigned char)byte >= 0x80;
}

/* A text may be cut short anywhere, so whatever is not closed runs to its end. */
static const char *past(const char *from, const char *closer, size_t length)
{
	while (*from && strncmp(from, closer, length) != 0)
		from++;
	return *from ? from + length : from;
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		if (g_ascii_isspace(*at))
			at++;
		else if (at[0] == '-' && at[1] == '-')
			at = past(at, "\n", 1);
		else if (at[0] == '/' && at[1] == '*')
			at = past(at + 2, "*/", 2);
		else
			return at;
	}
}

static const char *skip_quoted(const char *at, bool backslashes)
{
	for (at++; *at; at++) {
		if (at[1] && ((*at == '\\' && backslashes) || (at[0] == '\'' && at[1] == '\'')))
			at++;
		else if (*at == '\'')
			return at + 1;
	}
	return at;
}

/* The end of the literal that starts at `at`, or NULL. */
static const char *skip_literal(const char *at, bool sign_allowed)
{
	const char *digits = at + (*at == '$' || (*at == '-' && sign_allowed));

	if (*at == '\'')
		return skip_quoted(at, false);
	if (strchr("eEbBxXnN", *at) && at[1] == '\'')
		return skip_quoted(at + 1, g_ascii_tolower(*at) == 'e');
	if (g_ascii_isdigit(digits[*digits == '.'])) {
		while (is_word_byte(*digits) || *digits == '.' ||
		       ((*digits == '-' || *digits == '+') && g_ascii_tolower(digits[-1]) == 'e'))
			digits++;
		return digits;
	}
	if (*at != '$')
		return NULL;

	size_t tag = 1 + strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

	return at[tag] == '$' ? past(at + tag + 1, at, tag + 1) : NULL;
}

static bool take_suffix(GString *text, size_t start, const char *suffix)
{
	size_t length = strlen(suffix);

	if (text->len - start < length ||
	    memcmp(text->str + text->len - length, suffix, length) != 0)
		return false;
	g_string_truncate(text, text->len - length);
	return true;
}

/* Lists of any length become one, so that they make one row. */
static void append_literal(GString *to, size_t start)
{
	static const char *const lists[] = { "?, ..., ", "?, ...,", "?, ", "?," };

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		if (take_suffix(to, start, lists[i])) {
			g_string_append(to, "?, ...");
			return;
		}
	}
	g_string_append_c(to, '?');
}

void fold_literals(const char *query, GString *to)
{
	size_t start = to->len;
	char last = '(';

	for (const char *at = skip_blanks(query); *at;) {
		const char *end = skip_literal(at, strchr("(,=<>+-*/[", last));

		if (end) {
			append_literal(to, start);
		} else {
			end = *at == '"' ? past(at + 1, "\"", 1) : at + 1;
			while (is_word_byte(*at) && is_word_byte(*end))
				end++;
			g_string_append_len(to, at, end - at);
		}
		last = to->str[to->len - 1];
		at = skip_blanks(end);
		if (at > end && *at)
			g_string_append_c(to, ' ');
	}
	take_suffix(to, start, ";");
	take_suffix(to, start, " ");
}

void template_argument(const char *type, int64_t number, GString *to)
{
	const char *start = strchr(type, '<');
	size_t depth = 0;

	for (const char *at = start && number > 0 ? ++start : ""; *at; at++) {
		if (!depth && (*at == ',' || *at == '>')) {
			if (number-- == 1) {
				start += strspn(start, " ");
				g_string_append_len(to, start,
						    at - start - (at > start && at[-1] == ' '));
			}
			if (number < 1 || *at == '>')
				return;
			start = at + 1;
		} else if (strchr("<([{", *at)) {
			depth++;
		} else if (strchr(">)]}", *at) && depth) {
			depth--;
		}
	}
}
