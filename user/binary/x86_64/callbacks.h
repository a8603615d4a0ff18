/* The functions whose addresses a binary hands to another function. It needs no symbols. */
#pragma once

#include "binary/binary.h"

/* A function to look for the calls of. */
struct receiver {
	uint64_t address;
	bool is_slot; /* it is imported, and `address` is that of its slot */
};

/*
 * Adds to the set `functions` the address of each that is loaded as a constant and then passed, as
 * argument `number` in a register, to one of `receivers`.
 */
void find_callbacks(struct binary *binary, const GArray *receivers, unsigned number,
		    GHashTable *functions);
