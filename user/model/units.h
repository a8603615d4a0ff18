/* Durations, sizes, counts and percentages, as people type and read them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* "1.5s", "200 ms", "1m30s"; ns, us, µs, ms, s, m, min, h, d. A bare number is seconds. */
bool parse_duration(const char *text, uint64_t *ns, GError **error);
/* "4096", "64K", "8 MiB": powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes, GError **error);
/* "5%" or "5" is 0.05. A bare number below 1 could mean either, and is refused. */
bool parse_percent(const char *text, double *share, GError **error);

/* Returned by value, so that `format_duration(ns).text` can be an argument of printf. */
struct quantity {
	char text[48];
};

struct quantity format_duration(uint64_t ns); /* "1.23 ms" */
struct quantity format_offset(uint64_t ns);   /* "1.234567891s": exact, for parse_duration() */
struct quantity format_size(uint64_t bytes);  /* "64.0 KiB" */
struct quantity format_count(uint64_t count); /* "1,234,567" */
struct quantity format_percent(double share); /* "12.3%" */
/* RFC 3339 with `digits` (0 to 9) decimals: "2027-01-02T16:41:07.123Z", or "...+01:00". */
struct quantity format_moment(int64_t unix_ns, int32_t utc_offset_s, int digits);
