/*
 * Packs a block of events, which needs no other block to be read.
 *
 * All of an event but its time and thread repeats: the same site fires at the same distance from
 * the previous frame. That "shape" is written once, and then named by its slot in a cache that the
 * decoder keeps too. Columns hold like with like, so that zstd sees the patterns in the slots
 * apart from the noise in the times.
 */
#pragma once

#include "model/event.h"
#include "store/bytes.h"

#define SHAPE_BITS 14

enum column {
	COLUMN_SIZES, /* of the others */
	COLUMN_CODES,
	COLUMN_TIME_LOW,
	COLUMN_TIME_HIGH,
	COLUMN_THREADS,
	COLUMN_EXTRA, /* new shapes, and values that are not part of one */
	COLUMNS,
};

struct shape {
	uint64_t frame_step;
	uint64_t region_cost;
	uint64_t rest; /* kind, flags, form, and a value that is a token */
};

/* What a thread's next event is relative to. */
struct lane {
	uint64_t time_ns, frame;
	uint64_t block;
};

/* What both sides keep in step. */
struct context {
	struct shape shapes[1 << SHAPE_BITS];
	struct lane *lanes; /* by thread id plus one, so that NO_THREAD is first */
	uint32_t lane_count, lane;
	uint64_t block;
};

/* Start with all zero. */
struct encoder {
	struct context context;
	struct bytes columns[COLUMNS];
	size_t count;
};

void encoder_add(struct encoder *encoder, const struct event *events, size_t count);
/* Completes the columns, which stay valid until the next event is added; that starts a block. */
void encoder_end_block(struct encoder *encoder);
void encoder_deinit(struct encoder *encoder);

/* Start with all zero. */
struct decoder {
	struct context context;
	struct cursor columns[COLUMNS];
	bool failed;
};

void decoder_begin_block(struct decoder *decoder, struct cursor block);
/* Returns how many it read: 0 at the end or on failure. An EVENT_DEFINE_THREAD ends a batch. */
size_t decoder_read(struct decoder *decoder, struct event *events, size_t capacity);
void decoder_deinit(struct decoder *decoder);
