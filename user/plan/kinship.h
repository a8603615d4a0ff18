/*
 * Which symbols of a binary are one function to a programmer: aliases and folded code, clones,
 * versions, and an IFUNC with the variant that it chose. Symbols are known by their index.
 */
#pragma once

#include "plan/selection.h"

struct kinship;

struct kinship *kinship_create(const struct candidate *candidate);
void kinship_destroy(struct kinship *kinship);

/* The same for all symbols of one function. */
uint32_t kinship_head(struct kinship *kinship, uint32_t symbol);
/* Fills in `entries`, `symbols` and `refusal`. */
void kinship_describe(struct kinship *kinship, uint32_t symbol, struct choice *choice);
/* The IFUNC that has chosen the nameless function at `address`, if there is one. */
bool kinship_find_chooser(const struct kinship *kinship, uint64_t address, uint32_t *symbol);
