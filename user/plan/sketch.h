/* Which runs of three bytes a text holds, hashed: enough to rule out most words at a glance. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sketch {
	uint64_t bits[4];
};

static inline void sketch_add(struct sketch *sketch, const char *text)
{
	for (uint32_t run = 0; *text; text++) {
		run = (run << 8 | (uint8_t)*text) & 0xffffff;
		uint32_t hash = run * 0x9e3779b1 >> 24;

		sketch->bits[hash / 64] |= (uint64_t)(run > 0xffff) << hash % 64;
	}
}

static inline bool sketch_has(const struct sketch *whole, const struct sketch *part)
{
	uint64_t missing = 0;

	for (int i = 0; i < 4; i++)
		missing |= part->bits[i] & ~whole->bits[i];
	return !missing;
}
