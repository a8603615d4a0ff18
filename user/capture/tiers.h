/*
 * Step 4 of the planner: ending calls at their callers. An entry reads its return address, which
 * names a route: the site where that caller resumes. A function with an indirect tail call needs
 * its routes; one whose own exits turn out dear moves to them while it runs.
 */
#pragma once

#include "capture/engine.h"

GHashTable *tiers_create_routes(void);
/* Does now the slow reading that a move of the unit would need. */
void tiers_prepare(struct capture *capture, const struct unit *unit);

/* Sets the token and flags of an EVENT_ENTER. `window` is NULL if the site read none. */
void tiers_route_call(struct capture *capture, struct process *process, struct unit *unit,
		      const struct window_record *window, struct event *event);

/* For unit_sync(): holds the routes that the unit needs, if it `closes` calls at all. */
void tiers_sync(struct capture *capture, struct unit *unit, bool closes);
/* For units_switch(): completes a move, whose sites are armed by now. */
void tiers_switch(struct capture *capture, struct unit *unit);
/* Looks at the sites that have become hot, and moves exits to where they cost less. */
void tiers_review(struct capture *capture);
