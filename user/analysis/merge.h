/* Sums the profiles of several runs. */
#pragma once

#include "analysis/profile.h"

struct merger;

struct merger *merger_create(void);
/* Copies what it needs, so that only one run at a time has to be in memory. */
void merger_add(struct merger *merger, const struct profile *profile);
/* Frees the merger. Times in the result count from the earliest run's time zero. */
struct profile *merger_finish(struct merger *merger);
