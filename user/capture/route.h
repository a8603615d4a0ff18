/* One function's way back to one caller. For tiers.c and review.c. */
#pragma once

#include "capture/engine.h"

/* A site that fires mostly for other reasons is given up for the next of these. */
enum route_level {
	ROUTE_CHEAP, /* the first emulated instruction */
	ROUTE_FIRST, /* the very first one */
	ROUTE_NONE,
};

struct route {
	struct unit *unit;
	struct module *module;
	uint64_t address;  /* that the call returns to */
	struct site *site; /* NULL at ROUTE_NONE */
	uint64_t calls;
	uint32_t hop; /* see struct resumption */
	enum route_level level;
	bool verified, held;
	bool last;		/* its next level has no site */
	bool idle, needed;	/* it was demoted before, or after, a call had come by it */
	bool direct, exclusive; /* known once it is verified */
};

static inline bool site_is_held(const struct site *site)
{
	return site && site->live && site->live->holders->len;
}

/* Whether the route has a site that a probe may be put on. */
bool route_verify(struct capture *capture, struct route *route);
/* Moves the route to its next level. Its unit must then be synced. */
void route_demote(struct capture *capture, struct route *route);
/* Whether a call from a caller that is not armed, which goes unmeasured, has become unlikely. */
bool unit_callers_foreseen(struct capture *capture, struct unit *unit);
/* Stops or resumes reading the callers at its entries. */
void unit_mute(struct capture *capture, struct unit *unit, bool muted);
/* Starts moving the unit's exits: to its callers, or with EXITS_RETURNING back for good. */
void unit_move(struct capture *capture, struct unit *unit, enum exit_state state);
