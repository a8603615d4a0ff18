#include "plan/rules/scanner.h"

#include <string.h>

#include "model/error.h"

#define WORD_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define CONTEXT_CHARACTERS 70

/* Pasted text brings no-break spaces, and joined files bring byte-order marks. */
static bool is_space(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	return g_unichar_isspace(character) || character == 0xfeff || character == 0x200b;
}

const char *scan_next(struct scanner *scanner)
{
	if (scanner->error)
		return "";
	for (;;) {
		if (*scanner->at == '#')
			scanner->at = strchrnul(scanner->at, '\n');
		else if (is_space(scanner->at))
			scanner->at = g_utf8_next_char(scanner->at);
		else
			return scanner->at;
	}
}

bool scan_symbol(struct scanner *scanner, const char *symbol)
{
	if (strncmp(scan_next(scanner), symbol, strlen(symbol)) != 0)
		return false;
	scanner->at += strlen(symbol);
	return true;
}

bool scan_keyword(struct scanner *scanner, const char *word)
{
	return strspn(scan_next(scanner), WORD_BYTES) == strlen(word) && scan_symbol(scanner, word);
}

char *scan_word(struct scanner *scanner)
{
	const char *start = scan_next(scanner);
	size_t length = strspn(start, WORD_BYTES);

	if (!length || g_ascii_isdigit(*start))
		return NULL;
	scanner->at += length;
	return g_strndup(start, length);
}

char *scan_string(struct scanner *scanner)
{
	const char *start = scan_next(scanner), *at = start + 1;

	if (g_str_has_prefix(start, "\u201c") || g_str_has_prefix(start, "\u2018"))
		scan_fail(scanner, start, "a string needs plain quotes, not typographic ones");
	if (*start != '"' && *start != '\'')
		return NULL;

	GString *text = g_string_new(NULL);

	for (; *at != *start && *at != '\n' && *at; at++) {
		at += at[0] == '\\' && (at[1] == *start || at[1] == '\\');
		g_string_append_c(text, *at);
	}
	if (*at != *start)
		scan_fail(scanner, start, "this string does not end on its line");
	else
		scanner->at = at + 1;
	return g_string_free(text, !!scanner->error);
}

bool scan_number(struct scanner *scanner, int64_t *number)
{
	const char *start = scan_next(scanner);

	if (!g_ascii_isdigit(*start))
		return false;

	g_autofree char *digits = g_strndup(start, strspn(start, WORD_BYTES "."));
	bool hexadecimal = g_ascii_strncasecmp(digits, "0x", 2) == 0;
	uint64_t value;

	if (!g_ascii_string_to_unsigned(digits + (hexadecimal ? 2 : 0), hexadecimal ? 16 : 10, 0,
					UINT64_MAX, &value, NULL)) {
		scan_fail(scanner, start, "'%s' is not a whole number of 64 bits", digits);
		return false;
	}
	scanner->at += strlen(digits);
	*number = (int64_t)value;
	return true;
}

char *scan_selector(struct scanner *scanner, bool enclosed)
{
	char *quoted = scan_string(scanner);
	const char *start = scan_next(scanner), *at = start;
	size_t depth = 0;

	if (quoted)
		return quoted;
	for (; *at && *at != '\n'; at = g_utf8_next_char(at)) {
		if (!depth && (*at == ',' || *at == ')' || (!enclosed && is_space(at))))
			break;
		if (g_str_has_prefix(at, "operator"))
			at += 7 + strspn(at + 8, "<=>-");
		else if (*at == '(' || *at == '<')
			depth++;
		else if ((*at == ')' || *at == '>') && depth)
			depth--;
	}
	if (depth)
		scan_fail(scanner, start, "a bracket is not closed in this name");
	if (at == start || depth)
		return NULL;
	scanner->at = at;
	return g_strchomp(g_strndup(start, at - start));
}

static const char *line_start(const struct scanner *scanner, const char *at)
{
	const char *newline = memrchr(scanner->text, '\n', at - scanner->text);

	return newline ? newline + 1 : scanner->text;
}

char *scan_position(struct scanner *scanner, const char *at)
{
	const char *start = line_start(scanner, at);

	if (!scanner->counted || at < scanner->counted) {
		scanner->counted = scanner->text;
		scanner->line = 1;
	}
	for (; scanner->counted < at; scanner->counted++)
		scanner->line += *scanner->counted == '\n';
	return g_strdup_printf("%s:%u:%ld", scanner->origin, scanner->line,
			       g_utf8_strlen(start, at - start) + 1);
}

void scan_fail(struct scanner *scanner, const char *at, const char *format, ...)
{
	va_list arguments;

	if (scanner->error)
		return;
	va_start(arguments, format);

	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	g_autofree char *position = scan_position(scanner, at);
	const char *start = line_start(scanner, at), *end = at;
	long before = MIN(g_utf8_strlen(start, at - start), CONTEXT_CHARACTERS);

	va_end(arguments);
	start = g_utf8_offset_to_pointer(at, -before);
	for (int i = 0; i < CONTEXT_CHARACTERS && *end && *end != '\n'; i++)
		end = g_utf8_next_char(end);

	g_autofree char *line = g_strndup(start, end - start);

	g_set_error(&scanner->error, SPENT_ERROR, ERROR_USAGE, "%s: %s\n  %s\n  %*s^", position,
		    cause, g_strdelimit(line, "\t", ' '), (int)before, "");
}

void scan_expected(struct scanner *scanner, const char *what)
{
	const char *next = scan_next(scanner);
	const char *end = scanner->at;

	if (*next) {
		int length = (int)MIN(strspn(next, WORD_BYTES), CONTEXT_CHARACTERS);

		scan_fail(scanner, next, "expected %s, found '%.*s'", what,
			  length ? length : (int)(g_utf8_next_char(next) - next), next);
		return;
	}
	while (end > scanner->text && g_ascii_isspace(end[-1]))
		end--;
	scan_fail(scanner, end, "expected %s, found the end", what);
}

void scan_require(struct scanner *scanner, const char *symbol)
{
	g_autofree char *quoted = g_strdup_printf("'%s'", symbol);

	if (!(g_ascii_isalpha(*symbol) ? scan_keyword(scanner, symbol)
				       : scan_symbol(scanner, symbol)))
		scan_expected(scanner, quoted);
}
