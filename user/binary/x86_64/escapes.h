/* The jumps by which a function hands its call on to code that is not known in advance. */
#pragma once

#include "binary/x86_64/code.h"

/* Appends, as struct code_site, its tail calls through the PLT or a pointer that can be probed. */
void code_escapes(struct binary *binary, uint64_t address, const struct code_traits *traits,
		  GArray *sites);
