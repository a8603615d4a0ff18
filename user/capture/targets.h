/* The traced processes, as they come, change and go. */
#pragma once

#include "capture/engine.h"

struct targets *targets_create(void);
void targets_destroy(struct capture *capture);

/* Takes on the processes that the options name, and plans them. Sets the target's name. */
bool targets_start(struct capture *capture, GError **error);
/* Acts on what was noted, and lets held processes run. */
void targets_step(struct capture *capture);
/* Lets a launched command run on alone, and says why a run may have seen nothing. */
void targets_finish(struct capture *capture);

/* These only take note, since they are called while the rings are drained. */
void targets_note(struct capture *capture, const struct record *record);
void targets_note_mappings(struct process *process, uint64_t time);
