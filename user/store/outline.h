/*
 * A chunk's outline is its events less the calls that begin and end inside it. Replaying it leaves
 * every stack as the whole chunk would, so a reader can pass over the chunks outside a time window
 * and still know which calls were open in it, and when they ended.
 */
#pragma once

#include "store/codec.h"

struct outline;

struct outline *outline_create(void);
/* Comes before the thread's EVENT_DEFINE_THREAD. */
void outline_define_thread(struct outline *outline, uint32_t thread, int32_t pid);
void outline_add(struct outline *outline, const struct event *events, size_t count);
/* Starts the next chunk. False, with nothing encoded, if this one's outline would save little. */
bool outline_end_chunk(struct outline *outline, struct encoder *encoder);
void outline_destroy(struct outline *outline);
