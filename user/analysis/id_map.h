/* A flat hash table from numbers to ids, for the per-event path. All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id_entry {
	uint64_t tag; /* the key plus one; 0 in a free entry */
	uint32_t value;
};

struct id_map {
	struct id_entry *entries;
	uint32_t capacity, count;
};

/* A key made of two ids, such as a parent and a region. */
static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Where `key` is tried first. Small keys keep their order, so dense ones never collide. */
static inline struct id_entry *id_map_home(const struct id_map *map, uint64_t key)
{
	return &map->entries[((uint32_t)key + (uint32_t)(key >> 32) * 0x9e3779b1) &
			     (map->capacity - 1)];
}

static inline bool id_map_is_home(const struct id_map *map, uint64_t key)
{
	return map->capacity && id_map_home(map, key)->tag == key + 1;
}

/* The entry of `key`, or the free one where it would go. The map must have a capacity. */
static inline struct id_entry *id_map_probe(const struct id_map *map, uint64_t key)
{
	struct id_entry *entry = id_map_home(map, key);

	/* Steps of a length that depends on the key lead out of a dense run at once. */
	while (__builtin_expect(entry->tag != key + 1, 0) && entry->tag) {
		uint64_t step = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 40 | 1;

		entry = &map->entries[(entry - map->entries + step) & (map->capacity - 1)];
	}
	return entry;
}

/* The value of `key`, or 0. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
	return map->capacity ? id_map_probe(map, key)->value : 0;
}

uint32_t *id_map_find_or_add(struct id_map *map, uint64_t key);

/* Where the value of `key` is, until the next insertion. A new key's value is 0. */
static inline uint32_t *id_map_slot(struct id_map *map, uint64_t key)
{
	return __builtin_expect(id_map_is_home(map, key), 1) ? &id_map_home(map, key)->value
							     : id_map_find_or_add(map, key);
}

void id_map_deinit(struct id_map *map);

#define id_map_each(entry, map) \
	for (uint32_t index_ = 0; index_ < (map)->capacity; index_++) \
		for (const struct id_entry *entry = &(map)->entries[index_]; entry && entry->tag; \
		     entry = NULL)
