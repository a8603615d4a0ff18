/* Turns the rings' records into events. This is the per-event path. */
#pragma once

#include "capture/engine.h"

/* A record_fn, whose `data` is the capture. */
void decode_record(void *data, const struct record *record);

/* One role of one hit. */
struct firing {
	struct capture *capture;
	struct thread *thread;
	const struct record *record;
	const struct role *role;
	uint64_t frame;
};

/* In taps.c: hands a hit to the interpreter, and returns its answer. */
uint32_t taps_deliver(const struct firing *firing);
