/* Turns what was seen of sampled regions into estimates, and corrects their parents. */
#pragma once

#include "analysis/profile.h"
#include "analysis/sampler.h"

/* `samplings` has an entry for each region id. Rows and nodes come in as if all were exact. */
void profile_estimate(struct profile *profile, const struct sampling *samplings);
