/* Reads the date and time in a line of a log, without deciding what its missing parts are. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define STAMP_ZONES 3

struct stamp {
	int year, month, day; /* each 0 if it is not given */
	int64_t of_day_ns;
	uint64_t resolution_ns;
	int zone_count; /* 0 with no zone; several if its abbreviation has several meanings */
	int32_t utc_offsets_s[STAMP_ZONES];
};

/* On failure, `*why` completes a sentence that begins with the text. */
bool stamp_parse(const char *text, struct stamp *stamp, const char **why);
/* The nanoseconds in the decimals `digits` of `unit_ns`, and what the last of them stands for. */
uint64_t stamp_fraction(const char *digits, uint64_t unit_ns, uint64_t *resolution_ns);
