#include <string.h>

#include "plan/rules/parser.h"

#define SLOT_LIMIT 4095
#define REGISTER_ARGUMENTS 6

/* Takes `name(`. A function of that name is selected by writing it in quotes. */
static bool take_form(struct scanner *scanner, const char *name)
{
	const char *start = scan_next(scanner);

	if (!scan_keyword(scanner, name))
		return false;
	if (scan_symbol(scanner, "("))
		return true;
	scanner->at = start;
	return false;
}

static void set_selector(struct scanner *scanner, const char *at, const char *text,
			 struct point *point)
{
	g_autoptr(GError) error = NULL;

	point->selector = selector_create(text, &error);
	if (error)
		scan_fail(scanner, at, "%s", error->message);
	else if (point->kind != POINT_FUNCTION && !point->selector->name)
		scan_fail(scanner, at, "this must be a name, not an address");
}

static void parse_selector(struct scanner *scanner, bool enclosed, const char *what,
			   struct point *point)
{
	const char *at = scan_next(scanner);
	g_autofree char *text = scan_selector(scanner, enclosed);

	if (text)
		set_selector(scanner, at, text, point);
	else
		scan_expected(scanner, what);
}

static void parse_usdt(struct scanner *scanner, struct point *point)
{
	const char *at = scan_next(scanner);
	g_autofree char *text = scan_selector(scanner, true);
	g_auto(GStrv) parts = g_strsplit(text ? text : "", ":", -1);
	size_t count = g_strv_length(parts);

	if (count < 2 || count > 3 || g_strv_contains((const char *const *)parts, "")) {
		scan_fail(scanner, at, "a probe is written PROVIDER:NAME or MODULE:PROVIDER:NAME");
		return;
	}

	g_autofree char *name =
		count == 3 ? g_strjoin(":", parts[0], parts[2], NULL) : g_strdup(parts[1]);

	point->detail = pattern_create(parts[count - 2]);
	set_selector(scanner, at, name, point);
	if (!scan_symbol(scanner, ","))
		return;

	g_autofree char *function = scan_selector(scanner, true);

	if (function)
		point->within = pattern_create(function);
	else
		scan_expected(scanner, "the function that the probe is in");
}

static void parse_virtual(struct scanner *scanner, struct point *point)
{
	int64_t slot;

	parse_selector(scanner, true, "a class", point);
	scan_require(scanner, ",");

	const char *at = scan_next(scanner);

	if (scan_number(scanner, &slot)) {
		if ((uint64_t)slot > SLOT_LIMIT)
			scan_fail(scanner, at, "slots go from 0 to %d", SLOT_LIMIT);
		point->number = (unsigned)slot;
		return;
	}

	g_autofree char *method = scan_selector(scanner, true);

	if (method)
		point->detail = pattern_create(method);
	else
		scan_expected(scanner, "a slot's number, or a method that is in that slot");
}

static void parse_passed(struct scanner *scanner, struct point *point)
{
	parse_selector(scanner, true, "a function", point);
	scan_require(scanner, ",");
	for (point->number = 0; point->number < REGISTER_ARGUMENTS; point->number++)
		if (scan_keyword(scanner,
				 (char[]){ 'a', 'r', 'g', (char)('0' + point->number), 0 }))
			return;
	scan_expected(scanner, "one of arg0 to arg5");
}

static void parse_point(struct scanner *scanner, struct point *point)
{
	point->at_exit = take_form(scanner, "exit");

	bool enclosed = point->at_exit || take_form(scanner, "entry");

	if (take_form(scanner, "virtual")) {
		point->kind = POINT_VIRTUAL;
		parse_virtual(scanner, point);
	} else if (take_form(scanner, "passed")) {
		point->kind = POINT_PASSED;
		parse_passed(scanner, point);
	} else if (!enclosed && take_form(scanner, "usdt")) {
		point->kind = POINT_USDT;
		parse_usdt(scanner, point);
	} else {
		parse_selector(scanner, enclosed, "a function or a probe", point);
	}
	if (point->kind != POINT_FUNCTION)
		scan_require(scanner, ")");
	if (enclosed)
		scan_require(scanner, ")");
}

void parse_points(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	enum rule_kind kind = parser->rule->kind;

	do {
		const char *at = scan_next(scanner);
		struct point point = { 0 };

		parse_point(scanner, &point);
		g_array_append_val(parser->rule->stages[parser->role].points, point);
		if (kind == RULE_TIME && (point.at_exit || point.kind == POINT_USDT))
			scan_fail(scanner, at, "'time' takes whole functions; use 'span' for this");
		if (kind == RULE_ENABLE && point.kind != POINT_USDT)
			scan_fail(scanner, at, "'enable' takes usdt(PROVIDER:NAME)");
	} while (scan_symbol(scanner, ","));
}
