/* Converts between time since time zero and the wall clock, across clock steps and suspends. */
#pragma once

#include <glib.h>

#include "model/sink.h"
#include "model/units.h"

/* `anchors` is an array of struct anchor in order of time. This keeps only those that add news. */
void timeline_add(GArray *anchors, const struct anchor *anchor);
int64_t timeline_unix_ns(const GArray *anchors, uint64_t time_ns);
/* The time of day there, to the microsecond. */
struct quantity timeline_clock(const GArray *anchors, uint64_t time_ns);
/* As RFC 3339 in the tracing machine's zone, with `digits` decimals. */
struct quantity timeline_format(const GArray *anchors, uint64_t time_ns, int digits);
/* The same in UTC, to the nanosecond. */
struct quantity timeline_utc(const GArray *anchors, uint64_t time_ns);
