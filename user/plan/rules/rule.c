#include "plan/rules/rule.h"

#define DEFAULT_ROW_LIMIT 1000
#define EXPRESSIONS_OF(rule) \
	{ \
		(rule)->name, (rule)->by, (rule)->group, (rule)->file, (rule)->line, \
			(rule)->amount, (rule)->variable, (rule)->named, (rule)->resume, \
			(rule)->stages[0].condition, (rule)->stages[0].key, \
			(rule)->stages[1].condition, (rule)->stages[1].key \
	}

static void clear_point(void *data)
{
	struct point *point = data;

	selector_destroy(point->selector);
	pattern_destroy(point->detail);
	pattern_destroy(point->within);
}

struct rule *rule_create(enum rule_kind kind)
{
	struct rule *rule = g_new0(struct rule, 1);

	rule->kind = kind;
	rule->row_limit = DEFAULT_ROW_LIMIT;
	for (size_t i = 0; i < G_N_ELEMENTS(rule->stages); i++) {
		rule->stages[i].points = g_array_new(FALSE, FALSE, sizeof(struct point));
		g_array_set_clear_func(rule->stages[i].points, clear_point);
	}
	return rule;
}

void rule_destroy(struct rule *rule)
{
	struct expression *expressions[] = EXPRESSIONS_OF(rule);

	for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++)
		expression_destroy(expressions[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(rule->stages); i++)
		g_array_unref(rule->stages[i].points);
	g_free(rule->where);
	g_free(rule);
}

struct expression *expression_create(enum operation operation, struct expression *left,
				     struct expression *right)
{
	struct expression *expression = g_new(struct expression, 1);

	*expression = (struct expression){ .operation = operation, .left = left, .right = right };
	return expression;
}

void expression_destroy(struct expression *expression)
{
	if (!expression)
		return;
	expression_destroy(expression->left);
	expression_destroy(expression->right);
	pattern_destroy(expression->pattern);
	g_free(expression->text);
	g_free(expression);
}

bool expression_has(const struct expression *expression, enum operation operation)
{
	return expression &&
	       (expression->operation == operation || expression_has(expression->left, operation) ||
		expression_has(expression->right, operation));
}

uint32_t expression_reads(const struct expression *expression)
{
	if (!expression)
		return 0;
	if (expression->operation == OP_READ)
		return 1U << expression->number;
	return expression_reads(expression->left) | expression_reads(expression->right);
}

bool rule_names_its_end(const struct rule *rule)
{
	return rule->named ||
	       !(expression_reads(rule->name) || expression_has(rule->name, OP_TID) ||
		 expression_has(rule->name, OP_VARIABLE) ||
		 (!rule->paired && expression_has(rule->name, OP_HERE)));
}

bool rule_has(const struct rule *rule, enum operation operation)
{
	const struct expression *expressions[] = EXPRESSIONS_OF(rule);

	for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++)
		if (expression_has(expressions[i], operation))
			return true;
	return false;
}
