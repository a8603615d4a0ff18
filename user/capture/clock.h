/* Our monotonic clock, and how it stands to the kernel's and to the wall clock. */
#pragma once

#include "model/sink.h"

uint64_t clock_monotonic(void);
/* What our time namespace adds to the clock that BPF reads. */
int64_t clock_namespace_offset(void);
/* The wall-clock time of a recent moment of clock_monotonic(). `time_ns` is left 0. */
struct anchor clock_anchor(uint64_t monotonic_ns);
