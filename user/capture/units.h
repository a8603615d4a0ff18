/* Switching units on and off. The budget decides which; the armory makes it so. */
#pragma once

#include "capture/engine.h"

/* Starts keeping state for a unit of the plan, switched off. */
void unit_adopt(struct capture *capture, struct unit *unit);
void units_free(struct capture *capture);

/* Makes the sites that the unit holds those that its state calls for. */
void unit_sync(struct capture *capture, struct unit *unit);
void unit_hold(struct capture *capture, struct unit *unit, struct site *site);
/* For a unit that is off: its calls cost and can be counted, but make no events. */
void unit_hold_entries(struct capture *capture, struct unit *unit);

/* It is watched from the next engine_settle(). */
void unit_watch(struct capture *capture, struct unit *unit, bool steady);
/* Its entries go at once, and its exits when its open calls have ended. */
void unit_pause(struct capture *capture, struct unit *unit);
/* What they have cost since a holder was last watched or paused. Shared sites count in part. */
double sites_window_cost(const GPtrArray *sites);

/* Completes the changes that waited for their sites to be armed. */
void units_switch(struct capture *capture, const GPtrArray *units);
/* Lets go of the lingering exits that are no longer needed, or that cost too much. */
void units_step(struct capture *capture);
/* Gives up a function for good, and says why. */
void unit_refuse(struct capture *capture, struct unit *unit, const char *reason);
void units_site_refused(struct capture *capture, struct site *site);
/* For messages. */
const char *unit_name(const struct unit *unit);
/* Sets `has_open_calls` of these units. */
void units_find_open(struct capture *capture, const GPtrArray *units);
/* Whether an open call of `unit`, or with NULL of any, has this token. */
bool units_await(struct capture *capture, const struct unit *unit, uint64_t token);
/* Makes the cost of its sites count from now. */
void unit_reset_window_cost(const struct unit *unit);
