/* --preset, -e and --level: the regions that are more than functions. */
#pragma once

#include "api/rules.h"

/* Start with all zero. It must outlive the capture. */
struct rule_options {
	char **presets, **texts;
	char *level;
	struct rules applied;
};

void rule_options_add(struct rule_options *options, GOptionContext *context);
/*
 * Reads the rules, and sets the taps of `capture`. With `by_default`, nothing else selects regions:
 * if no rules do either, it takes the markers and the executable's functions.
 */
bool rule_options_apply(struct rule_options *options, bool by_default,
			struct capture_options *capture, GError **error);
void rule_options_deinit(struct rule_options *options);
