/*
 * A chunk's outline is its events less the calls that begin and end inside it. Replaying it leaves
 * every stack as the whole chunk would, so a reader can pass over the chunks outside a time window
 * and still know which calls were open in it, and when they ended.
 */
#pragma once

#include "store/codec.h"

/* Start with all zero. */
struct outline {
	struct trail *trails; /* by thread id plus one */
	uint32_t trail_count;
	uint32_t sequence; /* of events in the chunk */
	size_t kept;
	bool abandoned;
};

void outline_add(struct outline *outline, const struct event *events, size_t count);
/* Starts the next chunk. False, with nothing encoded, if this one's outline would save little. */
bool outline_end_chunk(struct outline *outline, struct encoder *encoder);
void outline_deinit(struct outline *outline);
