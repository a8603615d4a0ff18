/*
 * How the interpreter of the region language takes part in a live run: it names taps in each
 * binary, and turns their hits into events. Hits come in order of time, also across threads.
 */
#pragma once

#include "model/event.h"
#include "plan/tap.h"

struct capture;

struct tap_value {
	bool valid;	  /* false if the memory could not be read */
	uint64_t number;  /* zero-extended; for a string, its length */
	const char *text; /* not terminated; NULL unless it is a string */
};

struct tap_hit {
	struct capture *capture;
	const struct tap *tap;
	struct tap_value values[MAX_FETCHES];
	uint64_t frame;	  /* the same at a call's entry and its return */
	uint64_t process; /* changes at exec, and is never used again */
	uint32_t thread;  /* small and dense; free again after `thread_ended` */
	uint32_t tid;
	bool paused; /* by sampling; the tap `closes`, so it still fires */
	bool own;    /* see TAP_RETURN */
};

struct tap_client {
	/* Appends the binary's taps (struct tap *). They must live until capture_destroy(). */
	void (*choose)(void *data, struct capture *capture, const struct candidate *candidate,
		       GPtrArray *taps);
	/* As selection_check(): an error when attached, and a warning at the end when launched. */
	bool (*check)(void *data, const GPtrArray *binaries, const char *target, GError **error);
	/* For a TAP_CALL, returns this call's region, or NO_REGION to pass it over. */
	uint32_t (*hit)(void *data, const struct tap_hit *hit);
	/* The thread ended or ran exec, or some of its hits were lost. */
	void (*thread_ended)(void *data, uint32_t thread);
	/* Sampling removed the taps of a group: what they had begun will not be ended. */
	void (*group_dropped)(void *data, uint32_t group);
	void *data;
};

/*
 * A new region, copied. It counts as paused whenever the hit's tap is. If several taps that are
 * sampled apart feed one region, it goes by the one that defined it.
 */
uint32_t tap_define_region(const struct tap_hit *hit, const struct region *region);
/* An event of the hit's thread at the hit's time: a span's begin or end, a counter or a value. */
void tap_emit(const struct tap_hit *hit, enum event_kind kind, uint32_t region, uint64_t value,
	      uint8_t flags);
/* The file behind an address of the hit's process, in code or data; NULL if there is none. */
struct binary *tap_resolve(const struct tap_hit *hit, uint64_t address, uint64_t *file_address);
/* Adds to the summary's `skipped`. */
void tap_skip(struct capture *capture, const char *name, const char *module, const char *reason);
