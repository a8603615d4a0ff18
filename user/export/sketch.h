/*
 * A timeline of any number of calls in bounded memory. While all fit, each call is a stroke. After
 * that, neighbours at one depth that together take no longer than the grain become one stroke, and
 * the grain grows as needed. So a call longer than the grain is always there by itself.
 */
#pragma once

#include "export/lanes.h"

#define MAX_STROKES 200000
/* Calls that are deeper, or need a further level of some lane, are only counted in `omitted`. */
#define MAX_SKETCH_DEPTH 64
#define MAX_SKETCH_LEVELS (MAX_STROKES / 8)

enum stroke_mark {
	STROKE_OPEN = 1 << 0,
	STROKE_UNWOUND = 1 << 1,
	STROKE_UNMEASURED = 1 << 2,
	STROKE_CLIPPED = 1 << 3,
};

struct stroke {
	uint64_t begin_ns, end_ns;
	uint64_t calls, busy_ns;
	uint64_t longest_ns;
	uint32_t name;	/* of the longest call: an index in sketch.names */
	uint32_t marks; /* of any of its calls */
};

struct sketch {
	struct lanes lanes;
	GPtrArray *levels; /* by lane, then by depth: an array of struct stroke in order of time */
	GPtrArray *names;  /* printable */
	uint64_t grain_ns, omitted;

	size_t stroke_count, level_count;
	struct id_map name_of_region; /* in this run; an index plus one */
};

struct sketch *sketch_create(void);
void sketch_destroy(struct sketch *sketch);
/* These take the sketch as `data`, for struct exporter. */
void sketch_begin_run(void *data, const struct export_run *run);
void sketch_add(void *data, const struct call *call);
