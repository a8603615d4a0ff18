/* Making a choice, and naming its row. */
#pragma once

#include "plan/selection.h"

struct symbol_matches {
	const struct symbol *symbols; /* all of the binary's */
	const uint8_t *matches;	      /* enum match, for each of them */
};

struct choice *choice_create(struct binary *binary);
struct choice *choice_create_nameless(const struct candidate *candidate, uint64_t address);
void choice_destroy(void *data);

/* Once it has its symbols: sets the row's name, aliases and address, and `named`. */
void choice_name(struct choice *choice, struct symbol_matches *search);
