/*
 * Calls that are in progress at time zero. A thread's stack is sampled shortly before, and from
 * then its hits keep that list up to date. What is left at time zero becomes ENTER_ALREADY events.
 */
#pragma once

#include "capture/engine.h"

/* Asks the options' `find_running`, if there is one. The probes must be in. */
void running_find(struct capture *capture);
/* Takes an event of the thread from before time zero. `unit` is that of an EVENT_ENTER. */
void running_note(struct capture *capture, const struct thread *thread, struct unit *unit,
		  struct event event);
/* At time zero. */
void running_deliver(struct capture *capture);
