#include "store/codec.h"

#include <string.h>

#include "store/format.h"

enum {
	CODE_SLOT = (1 << SHAPE_BITS) - 1,
	CODE_NEW_THREAD = 1 << SHAPE_BITS,
	CODE_NEW_SHAPE = 2 << SHAPE_BITS,
};

/* Bits of shape.rest, above the kind and the flags. */
enum {
	FORM_NO_FRAME = 1 << 16,
	FORM_VALUE_FOLLOWS = 1 << 17,
	TOKEN_SHIFT = 18,
};

static struct lane *select_lane(struct context *context, uint32_t index)
{
	if (G_UNLIKELY(index >= context->lane_count)) {
		size_t count = MAX((size_t)index + 1, (size_t)context->lane_count * 2);

		context->lanes = g_renew(struct lane, context->lanes, count);
		memset(context->lanes + context->lane_count, 0,
		       (count - context->lane_count) * sizeof(struct lane));
		context->lane_count = (uint32_t)count;
	}
	if (context->lanes[index].block != context->block)
		context->lanes[index] = (struct lane){ .block = context->block };
	context->lane = index;
	return &context->lanes[index];
}

static void begin_block(struct context *context)
{
	memset(context->shapes, 0, sizeof(context->shapes));
	context->block++;
	select_lane(context, 0);
}

static inline struct shape shape_of(const struct event *event, const struct lane *lane)
{
	bool token = event->kind <= EVENT_RESUME && event->value <= UINT32_MAX;

	return (struct shape){
		.frame_step = event->frame ? event->frame - lane->frame : 0,
		.region_cost = (uint32_t)(event->region + 1) | (uint64_t)event->cost_ns << 32,
		.rest = event->kind | event->flags << 8 | (event->frame ? 0 : FORM_NO_FRAME) |
			(token ? event->value << TOKEN_SHIFT : FORM_VALUE_FOLLOWS),
	};
}

static inline uint32_t slot_of(const struct shape *shape)
{
	uint64_t hash = shape->frame_step * UINT64_C(0x9e3779b97f4a7c15) +
			shape->region_cost * UINT64_C(0xc2b2ae3d27d4eb4f) +
			shape->rest * UINT64_C(0xd6e8feb86659fd93);

	return (uint32_t)(hash >> (64 - SHAPE_BITS));
}

static inline void encode(struct context *context, const struct event *event, uint8_t **to)
{
	struct lane *lane = &context->lanes[context->lane];
	uint32_t code = 0;

	if (event->thread + 1 != context->lane) {
		lane = select_lane(context, event->thread + 1);
		to[COLUMN_THREADS] = put_varint(to[COLUMN_THREADS], context->lane);
		code = CODE_NEW_THREAD;
	}
	struct shape shape = shape_of(event, lane);
	uint32_t slot = slot_of(&shape);
	struct shape *known = &context->shapes[slot];
	uint64_t step = event->time_ns - lane->time_ns;

	if ((known->frame_step ^ shape.frame_step) | (known->region_cost ^ shape.region_cost) |
	    (known->rest ^ shape.rest)) {
		uint8_t *extra = put_varint(to[COLUMN_EXTRA], zigzag(shape.frame_step));

		extra = put_varint(extra, (uint32_t)shape.region_cost);
		extra = put_varint(extra, shape.region_cost >> 32);
		to[COLUMN_EXTRA] = put_varint(extra, shape.rest);
		*known = shape;
		code |= CODE_NEW_SHAPE;
	}
	if (shape.rest & FORM_VALUE_FOLLOWS)
		to[COLUMN_EXTRA] = put_varint(to[COLUMN_EXTRA], zigzag(event->value));
	lane->time_ns = event->time_ns;
	lane->frame += shape.frame_step;
	memcpy(to[COLUMN_CODES], &(uint16_t){ (uint16_t)(code | slot) }, 2);
	to[COLUMN_CODES] += 2;
	*to[COLUMN_TIME_LOW]++ = (uint8_t)step;
	to[COLUMN_TIME_HIGH] = put_varint(to[COLUMN_TIME_HIGH], step >> 8);
}

void encoder_add(struct encoder *encoder, const struct event *events, size_t count)
{
	static const size_t most_bytes[COLUMNS] = { 1, 2, 1, MAX_VARINT, 5, 4 * MAX_VARINT };
	uint8_t *to[COLUMNS];

	if (!count)
		return;
	if (!encoder->count)
		begin_block(&encoder->context);
	for (int i = 0; i < COLUMNS; i++) {
		struct bytes *column = &encoder->columns[i];

		if (!encoder->count)
			column->size = 0;
		bytes_reserve(column, count * most_bytes[i]);
		to[i] = column->data + column->size;
	}
	for (size_t i = 0; i < count; i++)
		encode(&encoder->context, &events[i], to);
	for (int i = 0; i < COLUMNS; i++)
		encoder->columns[i].size = to[i] - encoder->columns[i].data;
	encoder->count += count;
}

void encoder_end_block(struct encoder *encoder)
{
	encoder->columns[COLUMN_SIZES].size = 0;
	for (int i = COLUMN_SIZES + 1; i < COLUMNS; i++) {
		if (!encoder->count)
			encoder->columns[i].size = 0;
		bytes_add_varint(&encoder->columns[COLUMN_SIZES], encoder->columns[i].size);
	}
	encoder->count = 0;
}

void encoder_deinit(struct encoder *encoder)
{
	for (int i = 0; i < COLUMNS; i++)
		g_free(encoder->columns[i].data);
	g_free(encoder->context.lanes);
}

static size_t left_in(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

void decoder_begin_block(struct decoder *decoder, struct cursor block)
{
	uint64_t sizes[COLUMNS];

	for (int i = COLUMN_SIZES + 1; i < COLUMNS; i++)
		sizes[i] = take_varint(&block);
	for (int i = COLUMN_SIZES + 1; i < COLUMNS; i++)
		decoder->columns[i] = take_bytes(&block, sizes[i]);
	decoder->failed = block.failed || left_in(&block) ||
			  sizes[COLUMN_CODES] != 2 * sizes[COLUMN_TIME_LOW];
	begin_block(&decoder->context);
}

static void take_shape(struct cursor *extra, struct shape *shape)
{
	shape->frame_step = unzigzag(take_varint(extra));
	shape->region_cost = (uint32_t)take_varint(extra);
	shape->region_cost |= take_varint(extra) << 32;
	shape->rest = take_varint(extra);
}

static inline void decode(struct context *context, struct cursor *from, struct event *event)
{
	struct lane *lane = &context->lanes[context->lane];
	uint16_t code;

	memcpy(&code, from[COLUMN_CODES].at, 2);
	from[COLUMN_CODES].at += 2;
	if (code & CODE_NEW_THREAD) {
		uint64_t index = take_varint(&from[COLUMN_THREADS]);

		if (index > MAX_THREAD_IDS)
			from[COLUMN_THREADS].failed = true;
		else
			lane = select_lane(context, (uint32_t)index);
	}
	struct shape *shape = &context->shapes[code & CODE_SLOT];

	if (code & CODE_NEW_SHAPE)
		take_shape(&from[COLUMN_EXTRA], shape);
	lane->time_ns += take_varint(&from[COLUMN_TIME_HIGH]) << 8 | *from[COLUMN_TIME_LOW].at++;
	lane->frame += shape->frame_step;
	*event = (struct event){
		.time_ns = lane->time_ns,
		.frame = shape->rest & FORM_NO_FRAME ? 0 : lane->frame,
		.value = shape->rest & FORM_VALUE_FOLLOWS
				 ? unzigzag(take_varint(&from[COLUMN_EXTRA]))
				 : shape->rest >> TOKEN_SHIFT,
		.thread = context->lane - 1,
		.region = (uint32_t)shape->region_cost - 1,
		.cost_ns = (uint32_t)(shape->region_cost >> 32),
		.kind = (uint8_t)shape->rest,
		.flags = (uint8_t)(shape->rest >> 8),
	};
}

size_t decoder_read(struct decoder *decoder, struct event *events, size_t capacity)
{
	size_t wanted = MIN(capacity, left_in(&decoder->columns[COLUMN_TIME_LOW])), count = 0;
	struct cursor columns[COLUMNS];

	if (decoder->failed)
		return 0;
	memcpy(columns, decoder->columns, sizeof(columns));
	while (count < wanted) {
		decode(&decoder->context, columns, &events[count]);
		if (events[count++].kind == EVENT_DEFINE_THREAD)
			break;
	}
	memcpy(decoder->columns, columns, sizeof(columns));
	for (int i = COLUMN_SIZES + 1; i < COLUMNS; i++)
		decoder->failed |= columns[i].failed;
	return decoder->failed ? 0 : count;
}

void decoder_deinit(struct decoder *decoder)
{
	g_free(decoder->context.lanes);
}
