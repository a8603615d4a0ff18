#include "export/paths.h"

const char *const weight_names[WEIGHTS] = { "time", "raw", "calls" };

/* Index 0 is above the roots, so it also stands for no child and no sibling. */
struct twig {
	struct call_path path;
	uint32_t parent, first_child, next_sibling;
};

static struct twig *twig_at(const GArray *twigs, uint32_t index)
{
	return &g_array_index(twigs, struct twig, index);
}

static uint32_t child_of(GArray *twigs, struct id_map *index, uint32_t parent, uint32_t region_id)
{
	uint32_t *slot = id_map_slot(index, id_pair(parent, region_id));
	struct twig twig = {
		.path = { .region_id = region_id,
			  .depth = parent ? twig_at(twigs, parent)->path.depth + 1 : 0 },
		.parent = parent,
	};

	if (!*slot) {
		*slot = twigs->len;
		g_array_append_val(twigs, twig);
	}
	return *slot;
}

static GArray *grow(const struct profile *profile, uint32_t max_depth)
{
	GArray *twigs = g_array_new(FALSE, TRUE, sizeof(struct twig));
	g_autofree uint32_t *holders =
		g_new(uint32_t, profile->tree->len); /* of a node's children */
	uint32_t deeper = profile->regions->len;
	struct id_map index = { 0 };

	g_array_set_size(twigs, 1);
	for (size_t i = 0; i < profile->tree->len; i++) {
		const struct node *node = &g_array_index(profile->tree, struct node, i);
		uint32_t parent = node->parent == NO_NODE ? 0 : holders[node->parent];

		if (parent && twig_at(twigs, parent)->path.depth + 1 == max_depth)
			parent = child_of(twigs, &index, parent, deeper);
		uint32_t place = child_of(twigs, &index, parent, node->region_id);
		struct call_path *path = &twig_at(twigs, place)->path;

		path->own[WEIGHT_TIME] += node->estimated_exclusive_ns;
		path->own[WEIGHT_RAW] += node->exclusive_ns;
		path->own[WEIGHT_CALLS] += node->calls;
		holders[i] = path->depth > max_depth ? parent : place;
	}
	id_map_deinit(&index);
	return twigs;
}

static int lightest_first(const void *left, const void *right, void *twigs)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint64_t first = twig_at(twigs, a)->path.total[WEIGHT_TIME];
	uint64_t second = twig_at(twigs, b)->path.total[WEIGHT_TIME];

	return first != second ? (first > second) - (first < second) : (a < b) - (a > b);
}

static void sum_and_link(GArray *twigs)
{
	g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), twigs->len);

	for (uint32_t i = twigs->len - 1; i > 0; i--) {
		struct twig *twig = twig_at(twigs, i);

		for (int weight = 0; weight < WEIGHTS; weight++) {
			twig->path.total[weight] += twig->path.own[weight];
			twig_at(twigs, twig->parent)->path.total[weight] +=
				twig->path.total[weight];
		}
		g_array_append_val(order, i);
	}
	g_array_sort_with_data(order, lightest_first, twigs);
	for (size_t i = 0; i < order->len; i++) {
		uint32_t index = g_array_index(order, uint32_t, i);
		struct twig *twig = twig_at(twigs, index), *parent = twig_at(twigs, twig->parent);

		twig->next_sibling = parent->first_child;
		parent->first_child = index;
	}
}

static uint32_t next_twig(const GArray *twigs, uint32_t index)
{
	if (twig_at(twigs, index)->first_child)
		return twig_at(twigs, index)->first_child;
	while (index && !twig_at(twigs, index)->next_sibling)
		index = twig_at(twigs, index)->parent;
	return twig_at(twigs, index)->next_sibling;
}

GArray *call_paths(const struct profile *profile, uint32_t max_depth)
{
	g_autoptr(GArray) twigs = grow(profile, max_depth);
	GArray *paths = g_array_sized_new(FALSE, FALSE, sizeof(struct call_path), twigs->len);

	sum_and_link(twigs);
	for (uint32_t i = next_twig(twigs, 0); i; i = next_twig(twigs, i))
		g_array_append_val(paths, twig_at(twigs, i)->path);
	return paths;
}
