/* What functions.c and taps.c share while they plan one module. */
#pragma once

#include "plan/plan.h"

/* The analysis of the code at one address. Each address has one, so its sites are shared. */
struct analysis {
	struct code_function code;
	struct unit *unit; /* the first that enters here, or NULL */
	uint32_t visit;
};

struct planner {
	struct plan *plan;
	struct module *module;
	GHashTable *analyses[2]; /* by placement, then address; NULL where there is no code */
	uint32_t visits;
};

struct analysis *planner_analyse(struct planner *planner, uint64_t address,
				 enum placement placement);

struct unit *planner_add_function(struct planner *planner, const struct choice *choice);

/* The analyses of a function's entries, in their order, or NULL with the reason. */
GPtrArray *planner_entries(struct planner *planner, const GArray *entries, enum placement placement,
			   const char **refusal);
/* Gives the unit's sites `role` at each entry, and the roles that tell a repeat from a call. */
void planner_open(struct planner *planner, struct unit *unit, const GArray *entries,
		  const GPtrArray *analyses, struct role role);

typedef void planner_exit_fn(struct planner *planner, const struct code_site *site, bool own,
			     void *data);
/*
 * Visits the exits of a function and of the chain of its tail callees, and returns whether those
 * are all its ways to end. With `exact`, each is a ret.
 */
bool planner_exits(struct planner *planner, const GPtrArray *analyses, bool exact,
		   planner_exit_fn *visit, void *data);
/* Gives a timed unit its exits. Call it when every unit has its entries. */
void planner_close(struct planner *planner, struct unit *unit, const GPtrArray *analyses);

void planner_add_tap(struct planner *planner, const struct tap *tap);
