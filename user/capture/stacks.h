/* Which stack a hit is on, and what its addresses are as the frames of events. */
#pragma once

#include "capture/engine.h"

/* Stack addresses have this added, except on a signal stack, which so lies below all others. */
#define ORDINARY_STACK (1ULL << 57)

/*
 * Follows the thread to the stack of a hit, and gives what to add to an address there for its
 * frame. False if that cannot be known.
 */
bool stacks_locate(struct capture *capture, struct thread *thread, const struct site *site,
		   const struct record *record, uint64_t *shift);
/* Takes a ROLE_UNWIND, ROLE_LONG_JUMP or ROLE_SWITCH that arrives at `frame`. */
void stacks_arrive(struct capture *capture, struct thread *thread, enum role_kind kind,
		   uint64_t frame);
