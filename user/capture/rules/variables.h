/* The variables of the region language: one value for each thread, or a table for each process. */
#pragma once

#include "capture/rules/evaluator.h"

/* At least this many of the entries that were set last are kept, in all tables together. */
#define TABLE_ENTRY_LIMIT 65536

struct variable_place {
	size_t variable;
	bool keyed;
	uint32_t thread;
	uint64_t process, key;
};

struct variables {
	size_t count;
	GArray *scalars;       /* struct value, by thread and then variable */
	GHashTable *tables[2]; /* the newer entries, and the older */
};

void variables_init(struct variables *variables, size_t count);
void variables_deinit(struct variables *variables);

/* Its text lives until the next change. */
struct value variables_get(const struct variables *variables, const struct variable_place *place);
/* Copies the text. Anything but text or a number other than 0 unsets the variable. */
void variables_set(struct variables *variables, const struct variable_place *place,
		   struct value value);
void variables_clear_thread(struct variables *variables, uint32_t thread);
void variables_clear(struct variables *variables);
