/* What a row of the tables stands for. A region owns its strings, which are untrusted bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum region_kind {
	REGION_FUNCTION,
	REGION_SPAN,
	REGION_COUNTER,
	REGION_VALUE,
};

struct region {
	char *name;
	char **aliases; /* ends with NULL; this and the strings below may be NULL */
	char *module;
	char *file;
	char *group;
	char *key;
	char *build_id;	  /* of the module, in hexadecimal */
	uint64_t address; /* in the module's file: tells apart two functions of one name */
	uint32_t line;
	enum region_kind kind;
	bool counted_only;
	bool inlined; /* it also has inlined copies, whose calls are not counted */
	bool scope;   /* see run.scoped */
	/* For a sampled region, the share of a thread that tracing it exactly would take; else 0.
	 */
	double exact_overhead;
};

void region_copy(struct region *to, const struct region *from);
void region_deinit(struct region *region);
