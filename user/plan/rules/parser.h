/* What the parsers of rules, points and expressions share. Mistakes are left in the scanner. */
#pragma once

#include "plan/rules/rule_set.h"
#include "plan/rules/scanner.h"

struct parser {
	struct scanner scanner;
	struct rule_set *set;
	char *const *options;
	/* For each stage of the current rule, where it first reads an argument, and the result. */
	const char *argument_at[2], *result_at[2];
	struct rule *rule;
	enum stage_role role;
	unsigned terms; /* of the current expression */
};

/* Adds the rules of the whole text to the set, for its last origin. */
void parse_rules(struct parser *parser);
/* These two are for the current rule and role. Even after a mistake, an expression is not NULL. */
void parse_points(struct parser *parser);
struct expression *parse_expression(struct parser *parser);
/* `name` or `name[key]`, which the current rule sets. */
struct expression *parse_assigned_variable(struct parser *parser);

/* Fails with "unknown WHAT 'word'", and the nearest of `known`, which ends with NULL. */
void parser_fail_unknown(struct parser *parser, const char *at, const char *what, const char *word,
			 const char *const *known);
