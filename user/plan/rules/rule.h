/* A rule of the region language (docs/regions.md), parsed. A rule owns all that it points to. */
#pragma once

#include "plan/selector.h"

#define READ_LOAD_LIMIT 3
#define READ_LIMIT 8
#define RESULT_SOURCE 0xff
#define CALLER_SOURCE 0xfe

/* Something that BPF must fetch while the target stands at a point. */
struct read {
	int32_t offsets[READ_LOAD_LIMIT +
			1]; /* added before each load, and last to a string's address */
	uint8_t source;	    /* an argument's number, or one of those above */
	uint8_t loads;
	uint8_t size; /* of the last load */
	bool string;
	int8_t length; /* the read that gives a string's length, or -1 */
};

enum operation {
	OP_NUMBER,
	OP_READ,
	OP_TID,
	OP_VARIABLE, /* `left` is its key, or NULL */
	OP_CAST,
	/* These give text. */
	OP_TEXT,
	OP_HERE,
	OP_LITERAL,
	OP_TYPE, /* `left` is the object's first word */
	OP_SYMBOL,
	OP_MODULE,
	OP_FOLD,
	OP_HEX,
	OP_TEMPLATE,
	OP_STRIP,
	/* These give numbers, but OP_ADD also joins text. */
	OP_NOT,
	OP_OR,
	OP_AND,
	OP_LIKE,
	OP_EQUAL,
	OP_UNEQUAL,
	OP_LESS,
	OP_AT_MOST,
	OP_GREATER,
	OP_AT_LEAST,
	OP_ADD,
	OP_SUBTRACT,
	OP_MASK,
};

struct expression {
	enum operation operation;
	/* Also the index of a read or variable, and a cast's size, negative if it is signed. */
	int64_t number;
	char *text;
	struct pattern *pattern;
	struct expression *left, *right;
};

enum point_kind {
	POINT_FUNCTION,
	POINT_VIRTUAL,
	POINT_PASSED,
	POINT_USDT,
};

struct point {
	enum point_kind kind;
	bool at_exit;
	/* Of a function, a class, the function that is passed a callback, or a probe's name. */
	struct selector *selector;
	struct pattern *detail; /* a probe's provider, or a method that stands for a slot */
	struct pattern *within; /* the function that a probe must be in, or NULL */
	unsigned number;	/* a slot, or an argument */
};

/* Where a rule acts: its only place, or the beginning or the end of a span. */
struct stage {
	GArray *points; /* struct point */
	struct read reads[READ_LIMIT];
	size_t read_count;
	struct expression *condition, *key;
};

enum rule_kind {
	RULE_TIME,
	RULE_SPAN,
	RULE_COUNT,
	RULE_VALUE,
	RULE_SET,
	RULE_ENABLE,
	RULE_UNAVAILABLE,
};

enum stage_role {
	STAGE_BEGIN,
	STAGE_END,
};

/* Expressions that it lacks are NULL. */
struct rule {
	enum rule_kind kind;
	size_t index;  /* in its set */
	size_t origin; /* the index of its text in its set */
	char *where;   /* "app.spent:3:1" */
	struct stage stages[2];
	bool paired; /* its probes are NAME__start and NAME__done */

	/* Evaluated at the beginning. */
	struct expression *name, *by, *group, *file, *line;
	struct expression *amount;   /* what is added, sampled or set; why it is unavailable */
	struct expression *variable; /* of RULE_SET */
	/* Evaluated at the end. */
	struct expression *named, *resume;

	uint32_t row_limit;
};

struct rule *rule_create(enum rule_kind kind);
void rule_destroy(struct rule *rule);
struct expression *expression_create(enum operation operation, struct expression *left,
				     struct expression *right);
void expression_destroy(struct expression *expression);
bool expression_has(const struct expression *expression, enum operation operation);
/* A bit for each read that it uses. */
uint32_t expression_reads(const struct expression *expression);

/* Whether the end of a span can work out the span's name by itself. */
bool rule_names_its_end(const struct rule *rule);
bool rule_has(const struct rule *rule, enum operation operation);
