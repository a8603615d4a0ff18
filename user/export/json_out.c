#include "export/json_out.h"

#include <glib.h>
#include <json.h>
#include <math.h>

char *json_quote(const char *bytes)
{
	g_autofree char *valid = g_utf8_make_valid(bytes, -1);
	struct json_object *string = json_object_new_string(valid);
	char *quoted =
		g_strdup(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE));

	json_object_put(string);
	return quoted;
}

static void new_line(const struct json_out *json, int depth)
{
	fprintf(json->stream, "\n%*s", 2 * depth, "");
}

static void json_literal(struct json_out *json, const char *name, const char *text)
{
	if (json->started)
		fputc_unlocked(',', json->stream);
	if (json->depth && json->depth <= json->line_depth)
		new_line(json, json->depth);
	else if (json->started)
		fputc_unlocked(' ', json->stream);
	if (name) {
		fputc_unlocked('"', json->stream);
		fputs_unlocked(name, json->stream);
		fputs_unlocked("\": ", json->stream);
	}
	fputs_unlocked(text, json->stream);
	json->started = true;
}

void json_open(struct json_out *json, const char *name, char bracket)
{
	json_literal(json, name, (char[]){ bracket, 0 });
	json->depth++;
	json->started = false;
}

void json_close(struct json_out *json, char bracket)
{
	if (json->started && json->depth <= json->line_depth)
		new_line(json, json->depth - 1);
	fputc_unlocked(bracket, json->stream);
	json->started = true;
	if (!--json->depth)
		fputc_unlocked('\n', json->stream);
}

void json_string(struct json_out *json, const char *name, const char *bytes)
{
	g_autofree char *quoted = bytes ? json_quote(bytes) : NULL;

	json_literal(json, name, quoted ? quoted : "null");
}

void json_strings(struct json_out *json, const char *name, char *const *list)
{
	json_open(json, name, '[');
	for (; list && *list; list++)
		json_string(json, NULL, *list);
	json_close(json, ']');
}

void json_flag(struct json_out *json, const char *name, bool value)
{
	json_literal(json, name, value ? "true" : "false");
}

/* printf() has no conversion for the 128 bits of a sum. */
void json_integer(struct json_out *json, const char *name, __int128 value)
{
	unsigned __int128 size = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
	char text[42], *at = text + sizeof(text);

	*--at = 0;
	do {
		*--at = (char)('0' + size % 10);
		size /= 10;
	} while (size);
	if (value < 0)
		*--at = '-';
	json_literal(json, name, at);
}

void json_real(struct json_out *json, const char *name, double value)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	json_literal(json, name,
		     isfinite(value) ? g_ascii_formatd(text, sizeof(text), "%.15g", value)
				     : "null");
}

void json_known(struct json_out *json, const char *name, bool known, __int128 value)
{
	if (known)
		json_integer(json, name, value);
	else
		json_literal(json, name, "null");
}
