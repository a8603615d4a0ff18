/* What the samples add to the tables, as notes: where they fell, and which names are missing. */
#pragma once

#include "capture/auto/census.h"
#include "model/sink.h"

/* The places must be named. `traced` is a set of their names; `cpus` is how many the run kept busy.
 */
void remark_on_samples(const struct census *census, GHashTable *traced, double cpus,
		       struct sink *sink);
