/* The targets of a body's jump tables. It errs towards too many, which only costs cheap sites. */
#pragma once

#include "binary/x86_64/body.h"

/*
 * Whether the indirect jump at `node` is a switch. If so, appends its targets as uint64_t.
 * `*searched` starts false for each body; it saves reading the same tables for every jump.
 */
bool switch_targets(const struct body *body, uint32_t node, bool *searched, GArray *targets);
