/* Sums the profiles of several runs, and leaves regions out of one. */
#pragma once

#include "analysis/profile.h"

struct merger;

struct merger *merger_create(void);
/* Copies what it needs, so that only one run at a time has to be in memory. */
void merger_add(struct merger *merger, const struct profile *profile);
/* Frees the merger. Times in the result count from the earliest run's time zero. */
struct profile *merger_finish(struct merger *merger);

/* Removes the rows and nodes of other regions. No number of a row that stays changes. */
void profile_keep(struct profile *profile, bool (*keep)(void *data, const struct region *region),
		  void *data);
