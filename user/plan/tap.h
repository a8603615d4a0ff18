/* A probe point that reads values, for whoever interprets the region language. */
#pragma once

#include "plan/selection.h"
#include "records.h"

enum tap_kind {
	/* On the instruction at `address`, which the caller knows to start one: a USDT note's. */
	TAP_POINT,
	/* Once for each call of the function, where the registers that it fetches are intact. */
	TAP_ENTRY,
	/* Like TAP_ENTRY, and the call is timed, as the region that the hit is answered with. */
	TAP_CALL,
	/*
	 * On each ret of the function and of its direct tail callees. Those also return for other
	 * callers, so a hit that is not `own` needs an entry with the same frame. An indirect tail
	 * call is such a hit too, at the jump, with no valid values.
	 */
	TAP_RETURN,
};

struct tap {
	enum tap_kind kind;
	uint64_t address;
	/* For a function with several entries, struct choice_entry; then `address` is unused. */
	const GArray *entries;
	uint64_t semaphore; /* its address, or 0 */
	/*
	 * The stack pointer, register 4, is as at the function's first instruction or its ret.
	 * With FETCH_SITE, offsets[0] is an address in the file. The taps of one site share
	 * MAX_FETCHES, and ten in Go.
	 */
	struct fetch fetches[MAX_FETCHES];
	unsigned fetch_count;
	/* Taps of one group, in any binary, are sampled together. A TAP_CALL is always alone. */
	uint32_t group;
	bool closes; /* ending spans needs it, so it stays for those open when sampling pauses */
	bool marks_time; /* it begins or ends a span, so a hit that comes early is reported */
	bool never_sampled;
	const char *name; /* for `skipped` */
	void *data;
};
