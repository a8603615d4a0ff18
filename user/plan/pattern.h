/*
 * A glob on names as programmers write them. Spaces do not count, and what only looks like a
 * wildcard is none: `operator[]`, `[abi:cxx11]`, Go's `.(*T)` and `[...]`.
 */
#pragma once

#include "binary/binary.h"
#include "plan/sketch.h"

struct pattern;

enum match {
	MATCH_NONE,
	MATCH_GLOB,
	MATCH_EXACT, /* the text is the name itself, even if it has a `*` in it */
};

struct pattern *pattern_create(const char *text);
void pattern_destroy(struct pattern *pattern);

const char *pattern_text(const struct pattern *pattern);
enum match pattern_match(const struct pattern *pattern, const char *name);
/* Tries the raw symbol, and its source name with and without each of its decorations. */
enum match pattern_match_symbol(struct pattern *pattern, const struct symbol *symbol);
/* False only if no demangled form of `mangled` can match. Much quicker than demangling. */
bool pattern_may_match(const struct pattern *pattern, const char *mangled);
/* The sketch of a raw name that can match has all of this one. */
struct sketch pattern_sketch(const struct pattern *pattern);

/* Removes template arguments and ABI tags. */
void strip_templates(GString *name);
/* Sets `raw` to the symbol's name without the compiler's suffixes. */
void symbol_stem(const struct symbol *symbol, GString *raw);
