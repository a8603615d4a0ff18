/*
 * Samples of the target's threads while they are on a CPU, from perf events that belong to those
 * threads and that their new threads inherit. The clock is a timer, so no PMU is needed.
 */
#pragma once

#include "capture/auto/snapshot.h"

struct ticker;

/* `pids` holds pid_t. With `children`, processes that they start are sampled too. */
struct ticker *ticker_create(const GArray *pids, bool children, uint64_t period_ns, GError **error);
void ticker_drain(struct ticker *ticker, snapshot_fn *visit, void *data);
void ticker_destroy(struct ticker *ticker);
