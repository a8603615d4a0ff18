/*
 * A tail call takes its caller off the stack, so samples miss a function whose call is still open
 * in the tables. The code and the other samples show which one that is likely to be.
 */
#pragma once

#include "capture/auto/census.h"

struct jumps;

/* `places` must be named. The keys of `traced` are names. Borrows the census. */
struct jumps *jumps_create(const struct census *census, const GPtrArray *places,
			   GHashTable *traced);
void jumps_destroy(struct jumps *jumps);

/* The traced function that `caller` called and that jumped to `place`, or NULL. */
const struct place *jumps_between(struct jumps *jumps, const struct place *caller,
				  const struct place *place);
