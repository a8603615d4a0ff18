/* Growing buffers, a bounds-checked cursor, and the variable-length integers that pass between. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_VARINT 10

/* All zero is empty; g_free() the data. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
};

static inline void bytes_reserve(struct bytes *bytes, size_t more)
{
	if (bytes->capacity - bytes->size >= more)
		return;
	bytes->capacity = MAX(bytes->capacity * 2, bytes->size + more);
	bytes->data = g_realloc(bytes->data, bytes->capacity);
}

/* Writes up to MAX_VARINT bytes, and returns where they end. */
static inline uint8_t *put_varint(uint8_t *to, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*to++ = (uint8_t)(number | 0x80);
	*to++ = (uint8_t)number;
	return to;
}

static inline void bytes_add_varint(struct bytes *bytes, uint64_t number)
{
	bytes_reserve(bytes, MAX_VARINT);
	bytes->size = put_varint(bytes->data + bytes->size, number) - bytes->data;
}

/* Small negative numbers become small positive ones. */
static inline uint64_t zigzag(uint64_t number)
{
	return number << 1 ^ -(number >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

/* Reading past the end gives zeros and sets `failed`, so one check at the end is enough. */
struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

static inline uint64_t take_varint(struct cursor *cursor)
{
	uint64_t number = 0;

	for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	cursor->failed = true;
	return 0;
}

static inline struct cursor take_bytes(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (size > (uint64_t)(cursor->end - start))
		cursor->failed = true;
	else
		cursor->at += size;
	return (struct cursor){ start, cursor->at, cursor->failed };
}
