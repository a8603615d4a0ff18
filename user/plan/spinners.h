/* Planning the leaves that begin with a loop. */
#pragma once

#include "plan/planner.h"

bool is_spinner(const struct planner *planner, const GPtrArray *analyses);
/* For each of `choices`, by its address, an array of the return addresses of its likely calls. */
GHashTable *spinners_find_callers(const struct planner *planner, const GPtrArray *choices);
/* Its unit, or NULL if it must be planned as any other. Call it when its callers have entries. */
struct unit *spinner_plan(struct planner *planner, const struct choice *choice,
			  GHashTable *callers);
