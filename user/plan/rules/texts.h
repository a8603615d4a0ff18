/* The region language's functions on text. Each appends its result to `to`. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A query without its comments, with `?` for each literal or parameter and `...` for a list's rest.
 */
void fold_literals(const char *query, GString *to);
/* Template argument `number`, from 1, of a demangled type. Nothing if it has none. */
void template_argument(const char *type, int64_t number, GString *to);
