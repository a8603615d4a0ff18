/*
 * One window on a group of sampled units. While their probes slow the target much, the dearest
 * leave as each has had its share. That ends in a stage whose time less the probes' cost is a good
 * measure. It gives the rates of the units that are left, and they give those of the others.
 */
#pragma once

#include "capture/engine.h"

/* What a window may take from the target for each of its units, and for all of a few. */
#define UNIT_QUOTA_NS 200000.0
#define LEAST_WINDOW_NS 1200000.0

struct cascade *cascade_create(void);
void cascade_destroy(struct cascade *cascade);

/* The units have just become watched. */
void cascade_begin(struct capture *capture, const GPtrArray *units);
/* For each entry of a function while `capture->logs_calls`. */
void cascade_note(struct cascade *cascade, const struct thread *thread, struct unit *unit);
/* Returns when to look again, or 0 once the window should end. */
uint64_t cascade_step(struct capture *capture);
/* Pauses the units, sets their loads, and tells the sink how long their windows truly were. */
void cascade_end(struct capture *capture);
