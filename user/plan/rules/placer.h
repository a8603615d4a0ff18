/* The inside of a placer, for hooks.c and unmatched.c. */
#pragma once

#include "plan/rules/hooks.h"

struct rule_functions {
	/* By role, then entry or exit. NULL where the rule names no function. */
	struct selection *selections[2][2];
};

struct placer {
	const struct rule_set *rules;
	struct rule_functions *functions; /* by rule */
	GPtrArray *hooks;
	GHashTable *found; /* the rules, and the points other than functions, that have matched */
};
