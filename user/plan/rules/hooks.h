/* Where rules act in each binary, as taps. The placer owns the hooks, and borrows the rules. */
#pragma once

#include "binary/x86_64/operand.h"
#include "plan/rules/rule_set.h"
#include "plan/tap.h"

/* One rule at one place. Fetch i of its tap is read i of its stage. */
struct hook {
	struct tap tap; /* whose `data` is the hook */
	const struct rule *rule;
	enum stage_role role;
	size_t index; /* small and dense */
	/* Its name is `here`. For a function it is all that the row of a plain selection has. */
	struct region place;
	/* This hook only notes the calls whose returns that one is for. */
	const struct hook *announces;
	struct location formats[READ_LIMIT]; /* the size, sign and shift of each number */
};

struct placer;

struct placer_output {
	GPtrArray *taps;
	void (*skip)(void *data, const char *name, const char *module, const char *reason);
	void *data;
};

struct placer *placer_create(const struct rule_set *rules);
void placer_destroy(struct placer *placer);

void placer_place(struct placer *placer, const struct candidate *candidate,
		  const struct placer_output *output);
/* Fails if a rule that must match has not. The arguments are as for selection_check(). */
bool placer_check(struct placer *placer, const GPtrArray *binaries, const char *target,
		  GError **error);
/* The sampling group of a rule's taps. */
uint32_t placer_group(const struct placer *placer, const struct rule *rule);
/* That of all rules that share variables. */
#define VARIABLES_GROUP 0
