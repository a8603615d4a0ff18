/* From presets and rules as they are typed to the taps of a capture. */
#pragma once

#include "capture/capture.h"

/* Start with all zero. It must outlive the capture. */
struct rules {
	struct rule_set *set;
	struct interpreter *interpreter;
};

struct rule_request {
	char *const *presets, *const *texts; /* end with NULL, and may be NULL */
	bool developer;
	/* With no rules, take the markers and the executable's functions. */
	bool by_default;
};

/* Reads the rules, and sets the taps of `capture`. */
bool rules_apply(struct rules *rules, const struct rule_request *request,
		 struct capture_options *capture, GError **error);
void rules_deinit(struct rules *rules);
