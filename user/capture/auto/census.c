#include "capture/auto/census.h"

#include <string.h>

/* Beyond each of these, new trails keep fewer of their frames, so that a long run stays bounded. */
#define WHOLE_TRAILS 20000
#define SHORT_TRAILS 40000
#define SHORT_TRAIL 8

static guint hash_trail(const void *key)
{
	const struct trail *trail = key;
	guint hash = trail->activity;

	for (uint32_t i = 0; i < trail->count; i++)
		hash = hash * 31 + (trail->places[i] ? trail->places[i]->id + 1 : 0);
	return hash;
}

static gboolean equal_trails(const void *left, const void *right)
{
	const struct trail *a = left, *b = right;

	return a->activity == b->activity && a->whole == b->whole && a->count == b->count &&
	       memcmp(a->places, b->places, a->count * sizeof(void *)) == 0;
}

void census_init(struct census *census)
{
	*census = (struct census){ .trails = g_ptr_array_new_with_free_func(g_free),
				   .index = g_hash_table_new(hash_trail, equal_trails) };
}

void census_deinit(struct census *census)
{
	g_hash_table_unref(census->index);
	g_ptr_array_unref(census->trails);
}

/* A system call counts as the C library's public function, not the helper that all of them share.
 */
static size_t first_frame(const struct walk *walk, enum activity activity)
{
	size_t first = 0;

	for (; activity != ACTIVITY_USER && first + 1 < walk->count; first++) {
		const struct place *place = walk->frames[first].place;
		const struct place *caller = walk->frames[first + 1].place;

		if (!place || !place->libc_internal || !caller || caller->file != place->file)
			break;
	}
	return first;
}

static struct trail *trail_of(struct census *census, const struct walk *walk,
			      enum activity activity)
{
	size_t known = census->trails->len;
	size_t limit = known < WHOLE_TRAILS ? WALK_LIMIT : known < SHORT_TRAILS ? SHORT_TRAIL : 1;
	struct trail *trail = g_alloca(sizeof(*trail) + WALK_LIMIT * sizeof(void *));

	*trail = (struct trail){ .activity = activity, .whole = walk->whole };
	for (size_t i = first_frame(walk, activity); i < walk->count; i++)
		if (!trail->count || walk->frames[i].place != walk->frames[i - 1].place)
			trail->places[trail->count++] = walk->frames[i].place;

	struct trail *found = g_hash_table_lookup(census->index, trail);

	trail->whole &= trail->count <= limit;
	trail->count = MIN(trail->count, limit);
	found = found ?: g_hash_table_lookup(census->index, trail);
	if (found)
		return found;
	found = g_memdup2(trail, sizeof(*trail) + trail->count * sizeof(void *));
	g_hash_table_add(census->index, found);
	g_ptr_array_add(census->trails, found);
	return found;
}

void census_count(struct census *census, const struct walk *walk, enum activity activity,
		  uint64_t ns)
{
	struct trail *trail = trail_of(census, walk, activity);

	for (uint32_t i = 0; i < trail->count; i++)
		if (trail->places[i])
			trail->places[i]->round = census->round;
	trail->ns += ns;
	*(trail_is_busy(trail) ? &census->busy_ns : &census->blocked_ns) += ns;
	census->busy_samples += trail_is_busy(trail);
}
