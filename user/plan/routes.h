/* What is known of a module's call sites, for ending calls at their callers. Read on demand. */
#pragma once

#include "binary/x86_64/callers.h"
#include "plan/plan.h"

/* The call that returns to `address`, or NULL if the module's code shows none. */
const struct call_site *routes_call_at(struct plan *plan, struct module *module, uint64_t address);

/* Reads all its code for calls, unless that has been done. */
void routes_scan(struct plan *plan, struct module *module);
/* Appends, as uint64_t, the return addresses of what look like calls of `unit` in `module`. */
void routes_static_callers(struct plan *plan, struct module *module, const struct unit *unit,
			   GArray *addresses);

void caller_index_destroy(struct caller_index *index);
