#include "analysis/neighbours.h"

#define OUTSIDE UINT32_MAX

/* Where the time of a node goes: an index into each list. */
struct way {
	uint32_t caller, callee;
};

struct list {
	GArray *entries;
	struct id_map index;
};

static uint32_t count_calls(struct list *list, const struct profile *profile, uint32_t region,
			    uint64_t calls)
{
	uint32_t *place = id_map_slot(&list->index, region);

	if (!*place) {
		struct neighbour entry = { .region = region == NO_REGION
							     ? NULL
							     : profile_region(profile, region) };

		g_array_append_val(list->entries, entry);
		*place = list->entries->len;
	}
	g_array_index(list->entries, struct neighbour, *place - 1).calls += calls;
	return *place - 1;
}

static void add_time(struct list *list, uint32_t index, const struct node *node)
{
	struct neighbour *entry = &g_array_index(list->entries, struct neighbour, index);

	entry->inclusive_ns += node->exclusive_ns;
	entry->estimated_ns += node->estimated_exclusive_ns;
}

static int compare_neighbours(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return (a->estimated_ns < b->estimated_ns) - (a->estimated_ns > b->estimated_ns);
}

static GArray *ranked(struct list *list)
{
	id_map_deinit(&list->index);
	g_array_sort(list->entries, compare_neighbours);
	return list->entries;
}

struct neighbours neighbours_find(const struct profile *profile, const bool *chosen)
{
	const struct node *nodes = (const struct node *)profile->tree->data;
	struct list callers = { .entries = g_array_new(FALSE, FALSE, sizeof(struct neighbour)) };
	struct list callees = { .entries = g_array_new(FALSE, FALSE, sizeof(struct neighbour)) };
	g_autofree struct way *ways = g_new0(struct way, profile->tree->len + 1);

	for (size_t i = 0; i < profile->tree->len; i++) {
		const struct node *node = &nodes[i];
		bool root = node->parent == NO_NODE;
		uint32_t caller = root ? NO_REGION : nodes[node->parent].region_id;

		ways[i] = root ? (struct way){ OUTSIDE, OUTSIDE } : ways[node->parent];
		if (chosen[node->region_id])
			ways[i] = (struct way){ count_calls(&callers, profile, caller, node->calls),
						count_calls(&callees, profile, NO_REGION,
							    node->calls) };
		else if (!root && chosen[caller])
			ways[i].callee =
				count_calls(&callees, profile, node->region_id, node->calls);
		if (ways[i].caller != OUTSIDE) {
			add_time(&callers, ways[i].caller, node);
			add_time(&callees, ways[i].callee, node);
		}
	}
	return (struct neighbours){ ranked(&callers), ranked(&callees) };
}

void neighbours_deinit(struct neighbours *neighbours)
{
	g_clear_pointer(&neighbours->callers, g_array_unref);
	g_clear_pointer(&neighbours->callees, g_array_unref);
}
