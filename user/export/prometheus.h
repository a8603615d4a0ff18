/* Prometheus's text format. Errors stay in the stream. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

#define DEFAULT_BUCKETS 4

/* How many buckets a histogram has to each doubling. NULL gives the default. */
bool parse_buckets(const char *text, unsigned *buckets, GError **error);

/*
 * Prometheus takes a counter that falls for a restart, and an estimate can fall. So for the
 * profiles of one running trace, pass the same `peaks`, an array of uint64_t that starts empty and
 * clears new elements: each counter then stays at its highest. Otherwise pass NULL.
 */
void prometheus_write(FILE *out, const struct profile *profile, unsigned buckets, GArray *peaks);
