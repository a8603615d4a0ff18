/*
 * Keeps the kernel's probes equal to the sites that units hold, in every process. A link cannot
 * drop one site, so sites are linked in batches, and a batch that loses one is linked anew before
 * the old link is closed. Meanwhile both fire; the generation in the cookie tells them apart.
 */
#pragma once

#include "capture/engine.h"

struct armory *armory_create(struct capture *capture);
/* Hands every link to the closer. */
void armory_disarm(struct armory *armory);
void armory_destroy(struct armory *armory);

void armory_hold(struct armory *armory, struct site *site, struct unit *unit, bool steady);
void armory_release(struct armory *armory, struct site *site, struct unit *unit, bool steady);
/* A site that nobody holds may have been left in place; call this when it has become hot. */
void armory_review(struct armory *armory, struct site *site);
/* Arms first, and disarms after. It drains the rings on the way. Returns how many sites changed. */
size_t armory_commit(struct armory *armory);

/* Arms a module's sites in one more process, which must have the image by now. */
void armory_add_image(struct armory *armory, struct process *process, struct module *module);
void armory_drop_process(struct armory *armory, const struct process *process);
/* Takes the breakpoints out of every child that inherited them and is not traced. */
void armory_clean(struct armory *armory);
