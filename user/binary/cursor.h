/*
 * Reads little-endian binary data within bounds. A read past the end gives zeros and sets `failed`
 * for good, so a parser checks once, after a whole record. A cursor borrows its bytes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *data;
	size_t size, at;
	uint64_t address; /* of data[0] */
	bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->at;
}

/* The same bytes, read from `offset`. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset)
{
	cursor.failed |= offset > cursor.size;
	cursor.at = cursor.failed ? cursor.size : offset;
	return cursor;
}

/* NULL if fewer than `size` bytes are left. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (cursor->failed || !cursor->data || size > cursor->size - cursor->at) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->data + cursor->at - size;
}

/* Takes the next `size` bytes as a cursor of their own. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	uint64_t address = cursor->address + cursor->at;
	const uint8_t *data = cursor_take(cursor, size);

	return (struct cursor){ data, data ? size : 0, 0, address, !data };
}

static inline bool cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const uint8_t *from = cursor_take(cursor, size);

	if (from)
		memcpy(to, from, size);
	return from;
}

/* `size` is at most 8. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor_copy(cursor, &value, size);
	return value;
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 70; shift += 7) {
		uint64_t byte = cursor_uint(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor->failed = true;
	return 0;
}

/* Empty if it has no terminator. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->data + cursor->at, left) : 0;
	const uint8_t *text = cursor_take(cursor, length + 1);

	return text ? (const char *)text : "";
}
