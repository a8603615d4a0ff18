/* What a function calls, as far as its code shows: calls through pointers are not found. */
#pragma once

#include "binary/binary.h"

/* Exactly one of the two is set. */
struct callee {
	uint64_t address;   /* of a function in the same file */
	const char *import; /* the raw name that the loader resolves; lives as long as the binary */
};

/* An array of struct callee, with tail calls, in the order of the code and perhaps repeated. */
GArray *code_callees(struct binary *binary, uint64_t address);
