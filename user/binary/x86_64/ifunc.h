/* The functions that an IFUNC's resolver can choose from. */
#pragma once

#include "binary/binary.h"

/* Appends, as uint64_t and once each, the function starts whose address the resolver takes. */
void ifunc_variants(struct binary *binary, uint64_t resolver, GArray *addresses);
