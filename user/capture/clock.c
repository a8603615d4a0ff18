#include "capture/clock.h"

#include <glib.h>
#include <time.h>

#include "model/units.h"

#define ANCHOR_TRIES 16

static const int64_t second_ns = NS_PER_S;

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * second_ns + now.tv_nsec;
}

uint64_t clock_monotonic(void)
{
	return (uint64_t)read_clock(CLOCK_MONOTONIC);
}

int64_t clock_namespace_offset(void)
{
	g_autofree char *text = NULL;
	char *rest;

	if (!g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) ||
	    !g_str_has_prefix(text, "monotonic"))
		return 0;
	int64_t seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);

	return seconds * second_ns + g_ascii_strtoll(rest, NULL, 10);
}

/* The wall clock is read between two monotonic readings; the closest pair bounds the error. */
struct anchor clock_anchor(uint64_t monotonic_ns)
{
	struct anchor anchor = { .uncertainty_ns = UINT32_MAX };
	struct tm local;

	for (int i = 0; i < ANCHOR_TRIES; i++) {
		int64_t before = read_clock(CLOCK_MONOTONIC), wall = read_clock(CLOCK_REALTIME);
		int64_t half = (read_clock(CLOCK_MONOTONIC) - before + 1) / 2;

		if (i && half >= anchor.uncertainty_ns)
			continue;
		anchor.uncertainty_ns = (uint32_t)MIN(half, UINT32_MAX);
		anchor.unix_ns = wall - (before + half - (int64_t)monotonic_ns);
	}
	time_t seconds = anchor.unix_ns / second_ns;

	if (localtime_r(&seconds, &local))
		anchor.utc_offset_s = (int32_t)local.tm_gmtoff;
	return anchor;
}
