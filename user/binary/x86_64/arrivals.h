/*
 * Where an unwinder, longjmp or a context switch has loaded the stack pointer and is about to
 * jump. Such code often has no symbol, so it is found from the exported function that calls it.
 */
#pragma once

#include "binary/x86_64/code.h"

/*
 * Appends a struct code_site for each such place in the function at `address` and its callees.
 * The frame rule gives the stack pointer with which control arrives.
 */
void arrivals_find(struct binary *binary, uint64_t address, const struct code_traits *traits,
		   GArray *sites);
