/* Works out expressions at a hit, and keeps the variables. */
#pragma once

#include "capture/taps.h"
#include "plan/rules/hooks.h"

#define UNREADABLE_TEXT "(unreadable)"

enum value_kind {
	VALUE_UNSET, /* as a number, 0 */
	VALUE_NUMBER,
	VALUE_TEXT,
	VALUE_UNREADABLE, /* the target's memory was not there; it spreads through an expression */
};

struct value {
	enum value_kind kind;
	int64_t number;
	const char *text; /* lives until evaluator_begin() or evaluator_assign() */
};

struct evaluator;

struct evaluator *evaluator_create(size_t variable_count);
void evaluator_destroy(struct evaluator *evaluator);

/* What follows is of this hit. */
void evaluator_begin(struct evaluator *evaluator, const struct tap_hit *hit);
/* A NULL expression is unset. */
struct value evaluate(struct evaluator *evaluator, const struct expression *expression);
/* NULL if it is unset. */
const char *evaluate_text(struct evaluator *evaluator, const struct expression *expression);
/* A NULL condition holds. */
bool evaluate_condition(struct evaluator *evaluator, const struct expression *condition);
/* Equal for equal numbers or texts. False if it is unreadable. */
bool evaluate_key(struct evaluator *evaluator, const struct expression *expression, uint64_t *key);
void evaluator_assign(struct evaluator *evaluator, const struct expression *variable,
		      struct value value);

void evaluator_forget_thread(struct evaluator *evaluator, uint32_t thread);
void evaluator_forget_all(struct evaluator *evaluator);
