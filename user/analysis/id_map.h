/* A flat hash table from numbers to ids, for the per-event path. All zero is empty. */
#pragma once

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

/* The entry of `key`, or the free one where it would go. The map must have a capacity. */
static inline struct id_entry *id_map_probe(const struct id_map *map, uint64_t key)
{
	uint64_t hash = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;

	for (uint32_t i = (hash * map->capacity) >> 32;; i = (i + 1) & (map->capacity - 1)) {
		if (map->entries[i].tag == key + 1 || !map->entries[i].tag)
			return &map->entries[i];
	}
}

/* The value of `key`, or 0. */
static inline uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
	return map->capacity ? id_map_probe(map, key)->value : 0;
}

uint32_t *id_map_insert(struct id_map *map, uint64_t key);

/* Where the value of `key` is, until the next insertion. A new key's value is 0. */
static inline uint32_t *id_map_slot(struct id_map *map, uint64_t key)
{
	struct id_entry *entry = map->capacity ? id_map_probe(map, key) : NULL;

	return __builtin_expect(entry && entry->tag, 1) ? &entry->value : id_map_insert(map, key);
}

void id_map_deinit(struct id_map *map);

#define id_map_each(entry, map) \
	for (uint32_t index_ = 0; index_ < (map)->capacity; index_++) \
		for (const struct id_entry *entry = &(map)->entries[index_]; entry && entry->tag; \
		     entry = NULL)
