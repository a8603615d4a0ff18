/*
 * Keeps the time that probes take from any one thread within --max-overhead.
 *
 * Each thread has two token buckets. The units that are always on draw on the first; when it is
 * empty, the dearest of them become sampled. Everything draws on the second, and a window, in
 * which a few sampled units are traced, opens only when no thread is in debt there. A wide
 * selection starts the same way: each group gets a trial window, and the cheap ones stay on.
 */
#pragma once

#include "capture/engine.h"

struct budget *budget_create(void);
void budget_destroy(struct budget *budget);

/* Takes on the units that the plan has gained, and the new sites of the old ones. */
void budget_admit(struct capture *capture);
/* Charges the threads for the hits that were decoded in the `elapsed_ns` before the position. */
void budget_charge(struct capture *capture, uint64_t elapsed_ns);
/* Arming and disarming also take time from the target. */
void budget_charge_sites(struct capture *capture, size_t sites);
void budget_thread_ends(struct capture *capture, struct thread *thread);

/* Demotes units, and opens and closes windows. Returns when it next has work, or NEVER. */
uint64_t budget_step(struct capture *capture);
/* Whether always-on probes take so much of a thread that moving them would not save them. */
bool budget_swamped(const struct budget *budget);
/* How many units have never been watched. */
size_t budget_unwatched(const struct budget *budget);
/* How many units have not had their trial yet. */
size_t budget_waiting(const struct budget *budget);
