/*
 * Exits on demand. A function that ends in a tail call needs probes on its callee's exits, which a
 * rare function pays for each time that anything calls the callee. So those are held only while one
 * of its calls is open. They take a millisecond to arm: a call that jumps away sooner is seen to do
 * so, and is unmeasured. If that is the rule, the function goes back to keeping them.
 */
#pragma once

#include "capture/engine.h"

/* Whether the units that hold this site are for this file to relieve, now or once it is dearer. */
bool demand_review(struct capture *capture, const struct site *site);
/* For a unit that is about to be sampled. True if its blame is others', and it is rid of that. */
bool demand_relieve(struct capture *capture, struct unit *unit);
/* A trial also shows which of the exits that a unit shares are hot, so that it starts without them.
 */
void demand_hold_trial(struct capture *capture, struct unit *unit);
void demand_after_trial(struct capture *capture, struct unit *unit);
/* Whether the unit needs this one of its closers now. */
bool demand_needs(const struct unit *unit, const struct site *closer);
void demand_call_begins(struct capture *capture, struct unit *unit);
/* A call makes its tail jump. Returns whether its end will be seen. */
bool demand_call_departs(struct capture *capture, struct unit *unit, uint64_t time);
/* Gives up the exits of units that have no open call. */
void demand_step(struct capture *capture);
