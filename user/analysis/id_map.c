#include "analysis/id_map.h"

#include <glib.h>

static void grow(struct id_map *map)
{
	struct id_map larger = { .capacity = MAX(map->capacity * 2, 4), .count = map->count };

	larger.entries = g_new0(struct id_entry, larger.capacity);
	id_map_each(entry, map)
	{
		*id_map_probe(&larger, entry->tag - 1) = *entry;
	}
	g_free(map->entries);
	*map = larger;
}

uint32_t *id_map_find_or_add(struct id_map *map, uint64_t key)
{
	if (map->capacity && id_map_probe(map, key)->tag)
		return &id_map_probe(map, key)->value;
	if (map->count >= map->capacity / 2)
		grow(map);
	struct id_entry *entry = id_map_probe(map, key);

	map->count++;
	entry->tag = key + 1;
	return &entry->value;
}

void id_map_deinit(struct id_map *map)
{
	g_free(map->entries);
	*map = (struct id_map){ 0 };
}
