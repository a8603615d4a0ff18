/*
 * The facts of a run other than its events, as records of a type, a size and fields. A reader
 * passes over types and trailing fields that it does not know, so both can be added freely.
 */
#pragma once

#include "model/sink.h"
#include "store/bytes.h"

enum record_type {
	RECORD_RUN = 1,
	RECORD_REGION,
	RECORD_THREAD,
	RECORD_NOTE,
	RECORD_ANCHOR,
	RECORD_PROGRESS,
	RECORD_TABLES,
};

struct record {
	enum record_type type;
	uint32_t id; /* of a region */
	union {
		struct run run;
		struct region region;
		struct thread_info thread;
		struct note note;
		struct anchor anchor;
		struct progress progress;
		const char *tables; /* a JSON summary */
	};
};

void record_put(struct bytes *out, struct record record);
/* False if it is malformed. Strings point into the cursor's bytes; `aliases` holds a region's. */
bool record_take(struct cursor *cursor, struct record *record, GPtrArray *aliases);
