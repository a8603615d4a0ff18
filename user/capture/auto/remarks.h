/* What the samples add to the tables, as notes: where they fell, and which names are missing. */
#pragma once

#include "capture/auto/census.h"
#include "model/sink.h"

/*
 * `places` must be named. `traced` goes from each name of a traced function to that of its row.
 * `cpus` is how many the run kept busy.
 */
void remark_on_samples(const struct census *census, const GPtrArray *places, GHashTable *traced,
		       double cpus, struct sink *sink);
