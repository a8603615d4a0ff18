/* Line ends mean nothing: a rule goes on while the next word is one of its clauses. */
#include <string.h>

#include "plan/near_names.h"
#include "plan/rules/parser.h"

#define ROW_LIMIT 1000000

#define KIND(name) (1U << RULE_##name)
#define TIMED (KIND(TIME) | KIND(SPAN))
#define WITH_ROWS (TIMED | KIND(COUNT) | KIND(VALUE))

/* The first are in the order of enum rule_kind. */
static const char *const words[] = {
	"time",	    "span", "count", "value", "set",   "enable",  "unavailable", "about", "option",
	"optional", "as",   "by",    "group", "file",  "line",	  "add",	 "named", "resume",
	"if",	    "key",  "to",    "when",  "limit", "because", "developer",	 NULL,
};

static const struct clause {
	const char *word;
	unsigned kinds;
	enum stage_role role;
	size_t field;
} clauses[] = {
	{ "as", WITH_ROWS | KIND(UNAVAILABLE), STAGE_BEGIN, offsetof(struct rule, name) },
	{ "by", WITH_ROWS, STAGE_BEGIN, offsetof(struct rule, by) },
	{ "group", WITH_ROWS, STAGE_BEGIN, offsetof(struct rule, group) },
	{ "file", TIMED, STAGE_BEGIN, offsetof(struct rule, file) },
	{ "line", TIMED, STAGE_BEGIN, offsetof(struct rule, line) },
	{ "add", KIND(COUNT), STAGE_BEGIN, offsetof(struct rule, amount) },
	{ "because", KIND(UNAVAILABLE), STAGE_BEGIN, offsetof(struct rule, amount) },
	{ "named", KIND(SPAN), STAGE_END, offsetof(struct rule, named) },
	{ "resume", KIND(SPAN), STAGE_END, offsetof(struct rule, resume) },
};

/* What is known of a rule only while it is parsed. */
struct draft {
	const char *start, *key_at;
	enum stage_role written; /* the stage whose points came last */
	bool wanted;
};

void parser_fail_unknown(struct parser *parser, const char *at, const char *what, const char *word,
			 const char *const *known)
{
	struct near_names near = { .wanted = word };

	for (; *known; known++)
		near_names_offer(&near, *known, *known);

	g_autofree char *question = near_names_question(&near);

	scan_fail(&parser->scanner, at, "unknown %s '%s'%s%s", what, word, question ? "; " : "",
		  question ? question : "");
	near_names_deinit(&near);
}

static struct rule_origin *origin_of(const struct parser *parser)
{
	return parser->set->origins->pdata[parser->set->origins->len - 1];
}

static bool take_clause(struct parser *parser, const char *word, unsigned kinds)
{
	const char *at = scan_next(&parser->scanner);

	if (!scan_keyword(&parser->scanner, word))
		return false;
	if (!(kinds >> parser->rule->kind & 1))
		scan_fail(&parser->scanner, at, "'%s' does not go with '%s'", word,
			  words[parser->rule->kind]);
	return true;
}

static bool parse_valued(struct parser *parser, const char *word, unsigned kinds,
			 enum stage_role role, struct expression **field)
{
	const char *at = scan_next(&parser->scanner);

	if (!take_clause(parser, word, kinds))
		return false;
	if (*field) {
		scan_fail(&parser->scanner, at, "this rule already has '%s'", word);
		return true;
	}
	parser->role = role;
	*field = parse_expression(parser);
	return true;
}

static void parse_when(struct parser *parser, struct draft *draft)
{
	const char *at = scan_next(&parser->scanner);
	g_autofree char *name = scan_selector(&parser->scanner, false);
	const GPtrArray *declared = origin_of(parser)->options;

	if (!name) {
		scan_expected(&parser->scanner, "the name of an option");
		return;
	}
	draft->wanted &=
		parser->options && g_strv_contains((const char *const *)parser->options, name);
	for (size_t i = 0; i < declared->len; i += 2)
		if (strcmp(declared->pdata[i], name) == 0)
			return;
	scan_fail(&parser->scanner, at, "no 'option %s' comes before this", name);
}

static void parse_limit(struct parser *parser)
{
	const char *at = scan_next(&parser->scanner);
	int64_t limit = 0;

	if (!scan_number(&parser->scanner, &limit))
		scan_expected(&parser->scanner, "a number of rows");
	else if (limit < 1 || limit > ROW_LIMIT)
		scan_fail(&parser->scanner, at, "a limit is from 1 to %d rows", ROW_LIMIT);
	parser->rule->row_limit = (uint32_t)limit;
}

static bool parse_clause(struct parser *parser, struct draft *draft)
{
	struct stage *stage = &parser->rule->stages[draft->written];
	const char *at = scan_next(&parser->scanner);

	for (size_t i = 0; i < G_N_ELEMENTS(clauses); i++)
		if (parse_valued(parser, clauses[i].word, clauses[i].kinds, clauses[i].role,
				 G_STRUCT_MEMBER_P(parser->rule, clauses[i].field)))
			return true;
	if (parse_valued(parser, "if", WITH_ROWS | KIND(SET), draft->written, &stage->condition))
		return true;
	if (parse_valued(parser, "key", KIND(SPAN), draft->written, &stage->key)) {
		draft->key_at = at;
	} else if (take_clause(parser, "to", KIND(SPAN))) {
		if (draft->written == STAGE_END)
			scan_fail(&parser->scanner, at, "this rule already has 'to'");
		parser->role = draft->written = STAGE_END;
		parse_points(parser);
	} else if (take_clause(parser, "limit", WITH_ROWS)) {
		parse_limit(parser);
	} else if (scan_keyword(&parser->scanner, "when")) {
		parse_when(parser, draft);
	} else if (scan_keyword(&parser->scanner, "developer")) {
		draft->wanted &= parser->set->developer;
	} else {
		return false;
	}
	return true;
}

/* A key that is written once is read at both ends. */
static void share_key(struct parser *parser, const struct draft *draft)
{
	struct stage *stages = parser->rule->stages;
	const char *resume_at = parser->scanner.at;

	if (!stages[STAGE_BEGIN].key == !stages[STAGE_END].key || parser->scanner.error)
		return;
	parser->role = stages[STAGE_BEGIN].key ? STAGE_END : STAGE_BEGIN;
	parser->scanner.at = draft->key_at + strlen("key");
	stages[parser->role].key = parse_expression(parser);
	parser->scanner.at = resume_at;
}

static void complete_span(struct parser *parser, const struct draft *draft)
{
	struct rule *rule = parser->rule;
	const GArray *points = rule->stages[STAGE_BEGIN].points;

	rule->paired = draft->written == STAGE_BEGIN;
	for (size_t i = 0; rule->paired && i < points->len; i++)
		if (g_array_index(points, struct point, i).kind != POINT_USDT)
			scan_expected(&parser->scanner, "'to' and where the span ends");
	share_key(parser, draft);
	if (!rule->name && !rule->paired && !parser->scanner.error) {
		rule->name = expression_create(OP_TEXT, NULL, NULL);
		rule->name->text = g_strdup(g_array_index(points, struct point, 0).selector->text);
	}
	if (draft->key_at && !rule_names_its_end(rule))
		scan_fail(&parser->scanner, draft->key_at,
			  "a span with a key and a computed name needs 'named' for its end");
}

static void check_reads(struct parser *parser, enum stage_role role)
{
	const GArray *points =
		parser->rule->stages[parser->rule->paired ? STAGE_BEGIN : role].points;

	for (size_t i = 0; i < points->len; i++) {
		bool at_exit = g_array_index(points, struct point, i).at_exit;

		if (at_exit && parser->argument_at[role])
			scan_fail(&parser->scanner, parser->argument_at[role],
				  "arguments are gone at an exit; keep this one with 'set' at the "
				  "entry");
		if (!at_exit && parser->result_at[role])
			scan_fail(&parser->scanner, parser->result_at[role],
				  "retval is known only at exit(FUNCTION)");
	}
}

static bool is_text(const struct rule *rule, const struct expression *expression)
{
	if (!expression)
		return false;
	if (expression->operation == OP_READ)
		return rule->stages[STAGE_BEGIN].reads[expression->number].string;
	return expression->operation >= OP_TEXT && expression->operation <= OP_STRIP;
}

static void parse_body(struct parser *parser, struct draft *draft)
{
	struct rule *rule = parser->rule;

	if (rule->kind == RULE_SET) {
		rule->variable = parse_assigned_variable(parser);
		scan_require(&parser->scanner, "=");
	}
	if (rule->kind == RULE_SET || rule->kind == RULE_VALUE) {
		rule->amount = parse_expression(parser);
		scan_require(&parser->scanner, "at");
	}
	parse_points(parser);
	while (parse_clause(parser, draft))
		;
	if (rule->kind == RULE_SPAN)
		complete_span(parser, draft);
	if (rule->kind == RULE_UNAVAILABLE &&
	    !(rule->name && rule->name->text && rule->amount && rule->amount->text))
		scan_fail(&parser->scanner, draft->start,
			  "'unavailable' needs as \"NAME\" and because \"REASON\"");
	if ((rule->kind == RULE_VALUE || rule->kind == RULE_COUNT) && is_text(rule, rule->amount))
		scan_fail(&parser->scanner, draft->start,
			  "only a number can be added up, not text");
	if (!rule->name)
		rule->name = expression_create(OP_HERE, NULL, NULL);
	check_reads(parser, STAGE_BEGIN);
	check_reads(parser, STAGE_END);
}

static void parse_rule(struct parser *parser, const char *start, enum rule_kind kind)
{
	struct draft draft = { .start = start, .wanted = true };
	struct rule *rule = parser->rule = rule_create(kind);

	parser->role = STAGE_BEGIN;
	memset(parser->argument_at, 0, sizeof(parser->argument_at));
	memset(parser->result_at, 0, sizeof(parser->result_at));
	parse_body(parser, &draft);
	if (parser->set->rules->len == RULE_LIMIT)
		scan_fail(&parser->scanner, start, "there are more than %d rules", RULE_LIMIT);
	if (parser->scanner.error || !draft.wanted) {
		rule_destroy(rule);
		return;
	}
	rule->where = scan_position(&parser->scanner, start);
	rule->index = parser->set->rules->len;
	rule->origin = parser->set->origins->len - 1;
	g_ptr_array_add(parser->set->rules, rule);
}

static char *require_string(struct scanner *scanner)
{
	char *text = scan_string(scanner);

	if (!text)
		scan_expected(scanner, "a description in quotes");
	return text;
}

static void parse_statement(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	struct rule_origin *origin = origin_of(parser);
	const char *at = scan_next(scanner);
	g_autofree char *word = scan_word(scanner);

	for (enum rule_kind kind = 0; word && kind <= RULE_UNAVAILABLE; kind++) {
		if (strcmp(word, words[kind]) == 0) {
			parse_rule(parser, at, kind);
			return;
		}
	}
	if (!word) {
		scan_expected(scanner, "a rule (time, span, count, value or set) or a clause");
	} else if (strcmp(word, "about") == 0) {
		g_free(origin->about);
		origin->about = require_string(scanner);
	} else if (strcmp(word, "option") == 0) {
		g_ptr_array_add(origin->options, scan_selector(scanner, false));
		g_ptr_array_add(origin->options, require_string(scanner));
		if (!origin->options->pdata[origin->options->len - 2])
			scan_fail(scanner, at, "an option needs a name");
	} else if (strcmp(word, "optional") == 0) {
		origin->optional = true;
	} else if (g_strv_contains(words, word)) {
		scan_fail(scanner, at, "'%s' must follow a rule's points", word);
	} else {
		parser_fail_unknown(parser, at, "rule or clause", word, words);
	}
}

void parse_rules(struct parser *parser)
{
	while (*scan_next(&parser->scanner))
		parse_statement(parser);
}
