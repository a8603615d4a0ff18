/*
 * The clock that sampled calls are extrapolated by. A window of a millisecond may well find the
 * target off its CPU, which says nothing of how often it makes calls when it runs. So, from the
 * first window on, this is the target's CPU time less the probes' cost, where perf events allow.
 */
#pragma once

#include "capture/engine.h"

/* Summed over the threads. */
struct work_reading {
	double net_ns, cost_ns;
};

struct work *work_create(void);
void work_destroy(struct work *work);

/* Starts counting, if it has not been tried. */
void work_start(struct capture *capture);
/* The target's CPU time since then, with the probes' cost; without counters, the monotonic clock.
 */
uint64_t work_cpu_ns(struct capture *capture);
/* At time zero. */
void work_reset(struct capture *capture);
/* Brings `progress.stolen_ns` up to the drain's position. */
void work_update(struct capture *capture);
/* How much of the time the target has lately run; without counters it tends to 1. */
double work_busy_share(const struct work *work);
struct work_reading work_read(struct capture *capture);
/* A reading's net time as the sink knows it, where it does not outrun the wall clock. */
uint64_t work_on_clock(const struct capture *capture, double net_ns);
/* What was left of a stretch of time, for working out loads. */
double load_net_ns(double length_ns, double cost_ns);
/* What the probes took in a step: from all threads, and from the one behind an average hit. */
void work_charge(struct capture *capture, uint64_t total_ns, uint64_t per_thread_ns);
