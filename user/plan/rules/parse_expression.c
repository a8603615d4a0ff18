#include <string.h>

#include "plan/rules/parser.h"

/* Bounds the depth of an expression too, and so the stack of all that walks one. */
#define TERM_LIMIT 256
#define ARGUMENT_LIMIT 12
#define VARIABLE_LIMIT 256

static const struct {
	const char *text;
	enum operation operation;
	int level;
} operators[] = {
	{ "or", OP_OR, 1 },	 { "and", OP_AND, 2 },	  { "==", OP_EQUAL, 3 },
	{ "!=", OP_UNEQUAL, 3 }, { "<=", OP_AT_MOST, 3 }, { ">=", OP_AT_LEAST, 3 },
	{ "<", OP_LESS, 3 },	 { ">", OP_GREATER, 3 },  { "~", OP_LIKE, 3 },
	{ "&", OP_MASK, 4 },	 { "+", OP_ADD, 5 },	  { "-", OP_SUBTRACT, 5 },
};
#define COMPARISON_LEVEL 3

static const struct {
	const char *name;
	enum operation operation;
	int arguments;
} functions[] = {
	{ "literal", OP_LITERAL, 1 }, { "symbol", OP_SYMBOL, 1 }, { "module", OP_MODULE, 1 },
	{ "fold", OP_FOLD, 1 },	      { "hex", OP_HEX, 1 },	  { "template", OP_TEMPLATE, 2 },
	{ "strip", OP_STRIP, 2 },
};

static const char *const integer_types[] = { "i8",  "u8",  "i16", "u16", "i32",
					     "u32", "i64", "u64", NULL };

static struct expression *parse_level(struct parser *parser, int level);

static struct expression *numbered(enum operation operation, int64_t number,
				   struct expression *left)
{
	struct expression *expression = expression_create(operation, left, NULL);

	expression->number = number;
	return expression;
}

static struct stage *stage_of(struct parser *parser)
{
	return &parser->rule->stages[parser->role];
}

static bool reads_equal(const struct read *a, const struct read *b)
{
	return memcmp(a->offsets, b->offsets, sizeof(a->offsets)) == 0 && a->source == b->source &&
	       a->loads == b->loads && a->size == b->size && a->string == b->string &&
	       a->length == b->length;
}

static struct expression *add_read(struct parser *parser, const char *at, const struct read *read)
{
	struct stage *stage = stage_of(parser);
	size_t index = 0;

	while (index < stage->read_count && !reads_equal(&stage->reads[index], read))
		index++;
	if (index == READ_LIMIT) {
		scan_fail(&parser->scanner, at, "a rule can read at most %d values at one point",
			  READ_LIMIT);
		return numbered(OP_NUMBER, 0, NULL);
	}
	stage->reads[index] = *read;
	stage->read_count = MAX(stage->read_count, index + 1);
	return numbered(OP_READ, (int64_t)index, NULL);
}

static bool is_integer_read(struct parser *parser, const struct expression *expression)
{
	return expression->operation == OP_READ &&
	       !stage_of(parser)->reads[expression->number].string;
}

static const struct expression *without_cast(const struct expression *expression)
{
	return expression->operation == OP_CAST ? expression->left : expression;
}

/* BPF follows pointers by fixed steps, so an address is a read plus or minus numbers. */
static struct read parse_address(struct parser *parser)
{
	const char *at = scan_next(&parser->scanner);
	size_t known_reads = stage_of(parser)->read_count;
	struct expression *whole = parse_level(parser, 1);
	const struct expression *base = whole;
	struct read read = { .length = -1 };
	uint64_t offset = 0;

	for (; (base->operation == OP_ADD || base->operation == OP_SUBTRACT) &&
	       base->right->operation == OP_NUMBER;
	     base = base->left)
		offset += base->operation == OP_ADD ? (uint64_t)base->right->number
						    : -(uint64_t)base->right->number;
	if (!is_integer_read(parser, base) || (int32_t)offset != (int64_t)offset)
		scan_fail(&parser->scanner, at,
			  "an address is an argument, retval or [ADDRESS], plus or minus a number");
	else
		read = stage_of(parser)->reads[base->number];
	read.offsets[read.loads] = (int32_t)offset;
	/* The pointers on the way need not be fetched for themselves. */
	if (!parser->scanner.error)
		stage_of(parser)->read_count = known_reads;
	expression_destroy(whole);
	return read;
}

static struct expression *parse_load(struct parser *parser, uint8_t size, const char *closer)
{
	const char *at = scan_next(&parser->scanner);
	struct read read = parse_address(parser);

	scan_require(&parser->scanner, closer);
	if (read.loads == READ_LOAD_LIMIT)
		scan_fail(&parser->scanner, at, "at most %d pointers can be followed",
			  READ_LOAD_LIMIT);
	else
		read.loads++;
	read.size = size;
	return add_read(parser, at, &read);
}

static struct expression *parse_str(struct parser *parser, const char *at)
{
	struct read read = parse_address(parser);

	read.string = true;
	if (scan_symbol(&parser->scanner, ",")) {
		const char *length_at = scan_next(&parser->scanner);
		struct expression *length = parse_level(parser, 1);

		if (is_integer_read(parser, without_cast(length)))
			read.length = (int8_t)without_cast(length)->number;
		else
			scan_fail(&parser->scanner, length_at,
				  "a length is an argument, retval or [ADDRESS]");
		expression_destroy(length);
	}
	scan_require(&parser->scanner, ")");
	return add_read(parser, at, &read);
}

static struct expression *parse_cast(struct parser *parser, const char *type)
{
	int64_t size = g_ascii_strtoll(type + 1, NULL, 10) / 8;
	struct expression *operand;

	if (scan_symbol(&parser->scanner, "[")) {
		operand = parse_load(parser, size, "]");
	} else {
		scan_require(&parser->scanner, "(");
		operand = parse_level(parser, 1);
		scan_require(&parser->scanner, ")");
	}
	return size == 8 ? operand : numbered(OP_CAST, *type == 'i' ? -size : size, operand);
}

static struct expression *parse_call(struct parser *parser, const char *at, const char *name)
{
	const char *known[G_N_ELEMENTS(functions) + 3] = { "str", "type" };

	if (strcmp(name, "str") == 0)
		return parse_str(parser, at);
	if (strcmp(name, "type") == 0)
		return expression_create(OP_TYPE, parse_load(parser, 8, ")"), NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
		known[i + 2] = functions[i].name;
		if (strcmp(name, functions[i].name) != 0)
			continue;

		struct expression *call =
			expression_create(functions[i].operation, parse_level(parser, 1), NULL);

		if (functions[i].arguments == 2) {
			scan_require(&parser->scanner, ",");
			call->right = parse_level(parser, 1);
		}
		scan_require(&parser->scanner, ")");
		return call;
	}
	parser_fail_unknown(parser, at, "function", name, known);
	return numbered(OP_NUMBER, 0, NULL);
}

static size_t find_variable(struct parser *parser, const char *at, const char *name, bool keyed)
{
	GPtrArray *variables = parser->set->variables;

	for (size_t i = 0; i < variables->len; i++) {
		const struct variable *variable = variables->pdata[i];

		if (strcmp(variable->name, name) != 0)
			continue;
		if (variable->keyed != keyed)
			scan_fail(&parser->scanner, at,
				  "'%s' is used both with and without a [KEY]", name);
		return i;
	}
	if (variables->len == VARIABLE_LIMIT)
		scan_fail(&parser->scanner, at, "there are more than %d variables", VARIABLE_LIMIT);

	struct scanner later = parser->scanner;
	struct variable *variable = g_new(struct variable, 1);

	later.error = NULL;
	scan_fail(&later, at, "no rule sets a variable '%s'; if it is text, put it in quotes",
		  name);
	*variable = (struct variable){ g_strdup(name), keyed, later.error };
	g_ptr_array_add(variables, variable);
	return variables->len - 1;
}

static struct expression *parse_variable(struct parser *parser, const char *at, const char *name)
{
	struct expression *key = NULL;

	if (*parser->scanner.at == '.' || *parser->scanner.at == ':')
		scan_fail(&parser->scanner, at, "text goes in quotes");
	if (scan_symbol(&parser->scanner, "[")) {
		key = parse_level(parser, 1);
		scan_require(&parser->scanner, "]");
	}
	return numbered(OP_VARIABLE, (int64_t)find_variable(parser, at, name, key), key);
}

static struct expression *parse_source(struct parser *parser, const char *at, uint64_t source)
{
	const char **first = source == RESULT_SOURCE ? &parser->result_at[parser->role]
						     : &parser->argument_at[parser->role];

	*first = *first ? *first : at;
	return add_read(parser, at, &(struct read){ .source = source, .length = -1 });
}

static struct expression *parse_word(struct parser *parser, const char *at, const char *word)
{
	uint64_t number;

	if (g_str_has_prefix(word, "arg") &&
	    g_ascii_string_to_unsigned(word + 3, 10, 0, UINT64_MAX, &number, NULL)) {
		if (number >= ARGUMENT_LIMIT)
			scan_fail(&parser->scanner, at, "arguments go from arg0 to arg%d",
				  ARGUMENT_LIMIT - 1);
		return parse_source(parser, at, number % ARGUMENT_LIMIT);
	}
	if (strcmp(word, "retval") == 0)
		return parse_source(parser, at, RESULT_SOURCE);
	if (strcmp(word, "caller") == 0)
		return add_read(parser, at,
				&(struct read){ .source = CALLER_SOURCE, .length = -1 });
	if (strcmp(word, "tid") == 0)
		return expression_create(OP_TID, NULL, NULL);
	if (strcmp(word, "here") == 0)
		return expression_create(OP_HERE, NULL, NULL);
	if (strcmp(word, "not") == 0)
		return expression_create(OP_NOT, parse_level(parser, COMPARISON_LEVEL), NULL);
	if (g_strv_contains(integer_types, word))
		return parse_cast(parser, word);
	if (scan_symbol(&parser->scanner, "("))
		return parse_call(parser, at, word);
	return parse_variable(parser, at, word);
}

static struct expression *parse_term(struct parser *parser)
{
	struct scanner *scanner = &parser->scanner;
	const char *at = scan_next(scanner);
	int64_t number = 0;

	if (++parser->terms > TERM_LIMIT)
		scan_fail(scanner, at, "an expression has more than %d terms", TERM_LIMIT);
	if (scan_symbol(scanner, "["))
		return parse_load(parser, 8, "]");
	if (scan_symbol(scanner, "(")) {
		struct expression *inner = parse_level(parser, 1);

		scan_require(scanner, ")");
		return inner;
	}

	bool negative = scan_symbol(scanner, "-");

	if (scan_number(scanner, &number))
		return numbered(OP_NUMBER, negative ? (int64_t) - (uint64_t)number : number, NULL);

	g_autofree char *word = negative ? NULL : scan_word(scanner);

	if (word)
		return parse_word(parser, at, word);

	struct expression *text = expression_create(OP_TEXT, NULL, NULL);

	text->text = negative ? NULL : scan_string(scanner);
	if (!text->text)
		scan_expected(scanner,
			      negative ? "a number" : "a value, such as arg0, 1 or \"text\"");
	return text;
}

/* The index of the operator that it took, or -1. */
static int take_operator(struct scanner *scanner, int level)
{
	const char *at = scan_next(scanner);

	if (g_str_has_prefix(at, "&&") || g_str_has_prefix(at, "||"))
		scan_fail(scanner, at, "write '%s' for that", *at == '&' ? "and" : "or");
	if (at[0] == '=' && at[1] != '=')
		scan_fail(scanner, at, "write '==' to compare");
	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
		const char *text = operators[i].text;

		if (operators[i].level >= level &&
		    (g_ascii_isalpha(*text) ? scan_keyword(scanner, text)
					    : scan_symbol(scanner, text)))
			return (int)i;
	}
	return -1;
}

static struct expression *parse_level(struct parser *parser, int level)
{
	struct expression *left = parse_term(parser);

	for (int i; (i = take_operator(&parser->scanner, level)) >= 0;) {
		const char *at = scan_next(&parser->scanner);

		left = expression_create(operators[i].operation, left,
					 parse_level(parser, operators[i].level + 1));
		if (left->operation == OP_LIKE && left->right->text)
			left->pattern = pattern_create(left->right->text);
		else if (left->operation == OP_LIKE)
			scan_fail(&parser->scanner, at, "a glob in quotes must follow '~'");
	}
	return left;
}

struct expression *parse_expression(struct parser *parser)
{
	parser->terms = 0;
	return parse_level(parser, 1);
}

struct expression *parse_assigned_variable(struct parser *parser)
{
	const char *at = scan_next(&parser->scanner);

	parser->terms = 0;

	struct expression *target = parse_term(parser);

	if (target->operation == OP_VARIABLE)
		g_clear_error(
			&((struct variable *)parser->set->variables->pdata[target->number])->unset);
	else
		scan_fail(&parser->scanner, at, "expected the name of a variable");
	return target;
}
