/* The rules of one run, from the command line, preset files and the built-in presets. */
#pragma once

#include "plan/rules/rule.h"

#define RULE_TEXT_LIMIT (1 << 20)
#define RULE_LIMIT 4096

/* One text of rules. */
struct rule_origin {
	char *name;
	char *about;	    /* or NULL */
	GPtrArray *options; /* names and their explanations, in turn */
	bool optional;	    /* it is enough that one of its rules matches */
	bool silent;	    /* none need match */
};

struct variable {
	char *name;
	bool keyed;    /* a table of the process, not one value of each thread */
	GError *unset; /* what to say if no rule sets it */
};

/* Owns everything here. It does not change once a run has it. */
struct rule_set {
	GPtrArray *rules;     /* those that the level and the options leave */
	GPtrArray *origins;   /* struct rule_origin * */
	GPtrArray *variables; /* struct variable * */
	bool developer;
};

struct rule_set *rule_set_create(bool developer);
void rule_set_destroy(struct rule_set *set);

/* `bytes` may be UTF-8 or UTF-16, with any line ends. `options` ends with NULL, and may be NULL. */
bool rule_set_add(struct rule_set *set, const char *origin, const char *bytes, size_t size,
		  char *const *options, GError **error);
/* NAME or FILE, perhaps followed by `:OPTION,OPTION`. A built-in name comes before a file's. */
bool rule_set_add_preset(struct rule_set *set, const char *request, GError **error);
/* The markers of spent/mark.h, for a run that did not ask for them. */
void rule_set_add_markers(struct rule_set *set);
/* After the last addition: fails if a variable is used and never set. */
bool rule_set_finish(const struct rule_set *set, GError **error);

struct preset {
	const char *name, *text;
};

/* Ends with a NULL name. */
const struct preset *builtin_presets(void);
/* NULL, with near names in the error, if there is none. */
const struct preset *builtin_preset(const char *name, GError **error);
