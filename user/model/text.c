#include "model/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_safe(gunichar character)
{
	GUnicodeType type = g_unichar_type(character);

	return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
	       type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

static char *escape(const char *bytes, bool keep_newlines)
{
	GString *text = g_string_new(NULL);

	for (const char *at = bytes ? bytes : ""; *at;) {
		if (g_ascii_isprint(*at) || (*at == '\n' && keep_newlines)) {
			g_string_append_c(text, *at++);
			continue;
		}
		gunichar character = g_utf8_get_char_validated(at, -1);
		bool valid = g_unichar_validate(character);

		if (character == '\n' || character == '\t')
			g_string_append(text, character == '\n' ? "\\n" : "\\t");
		else if (!valid || character < 0x80)
			g_string_append_printf(text, "\\x%02x", (unsigned char)*at);
		else if (is_safe(character))
			g_string_append_unichar(text, character);
		else
			g_string_append_printf(text, "\\u%04x", character);
		at = valid ? g_utf8_next_char(at) : at + 1;
	}
	return g_string_free(text, FALSE);
}

char *text_printable(const char *bytes)
{
	return escape(bytes, false);
}

char *text_printable_lines(const char *bytes)
{
	return escape(bytes, true);
}

static size_t width_at(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *printable)
{
	size_t width = 0;

	for (const char *at = printable; *at; at = g_utf8_next_char(at))
		width += width_at(at);
	return width;
}

/* Empties each outermost pair of brackets that follows a name. Unbalanced text is left alone. */
static void collapse(GString *text, char open, char close)
{
	g_autoptr(GString) result = g_string_new(NULL);
	size_t depth = 0;

	for (const char *at = text->str; *at; at++) {
		if (depth) {
			depth += (*at == open) - (*at == close);
			if (!depth)
				g_string_append_printf(result, "..%c", close);
			continue;
		}
		depth = *at == open && at[1] != close && at > text->str && !strchr(" :", at[-1]);
		g_string_append_c(result, *at);
	}
	if (!depth && result->len < text->len)
		g_string_assign(text, result->str);
}

/* The end of a qualified name says most, so it keeps two thirds of the room. */
static void cut_middle(GString *text, size_t columns)
{
	const char *head = text->str, *tail = text->str + text->len;
	size_t room = columns > 2 ? columns - 2 : 0, used = 0;

	for (; used + width_at(head) <= room / 3; head = g_utf8_next_char(head))
		used += width_at(head);
	for (; used + width_at(g_utf8_prev_char(tail)) <= room; tail = g_utf8_prev_char(tail))
		used += width_at(g_utf8_prev_char(tail));
	gssize start = head - text->str;

	g_string_erase(text, start, tail - head);
	g_string_insert_len(text, start, "..", (gssize)(columns - room));
}

char *text_fit(const char *bytes, size_t columns)
{
	g_autofree char *printable = text_printable(bytes);
	GString *text = g_string_new(printable);

	if (text_width(text->str) > columns)
		collapse(text, '(', ')');
	if (text_width(text->str) > columns)
		collapse(text, '<', '>');
	if (text_width(text->str) > columns)
		cut_middle(text, columns);
	return g_string_free(text, FALSE);
}
