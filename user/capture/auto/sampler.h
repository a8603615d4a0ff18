/* Samples the stacks of a target's threads, on a CPU or not, and keeps a census of them. */
#pragma once

#include "capture/auto/census.h"
#include "capture/capture.h"

struct sampler;

/* Borrows the options, of which it uses the target. */
struct sampler *sampler_create(const struct capture_options *options, GError **error);
void sampler_destroy(struct sampler *sampler);

struct atlas *sampler_atlas(struct sampler *sampler);
struct census *sampler_census(struct sampler *sampler);
/* The target's processes, as pid_t, when sampling last started. */
const GArray *sampler_processes(const struct sampler *sampler);

/* Asks the options' `cancelled`. */
bool sampler_is_cancelled(const struct sampler *sampler);

/* Starts sampling the threads that are on a CPU, or starts again at another rate. */
bool sampler_start(struct sampler *sampler, uint64_t period_ns, GError **error);
/* The CPU time that those processes have used since then, sampled or not. */
uint64_t sampler_cpu_ns(const struct sampler *sampler);
void sampler_stop(struct sampler *sampler);
/* Counts the samples that have come. Call it every few milliseconds. */
void sampler_drain(struct sampler *sampler);
/* The same, during a run, whose threads are charged for them. */
void sampler_drain_in(struct sampler *sampler, struct capture *capture);
/* Counts some of the blocked threads, as having been so for `ns`. Calls in turn cover them all. */
void sampler_count_blocked(struct sampler *sampler, uint64_t ns);

/* Visits one sound walk of each thread. One that stays on a CPU is waited for, but not long. */
typedef void walk_fn(void *data, const struct snapshot *snapshot, const struct walk *walk);
void sampler_walk_all(struct sampler *sampler, walk_fn *visit, void *data);
