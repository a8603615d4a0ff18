#include "analysis/remap.h"

#include "analysis/builder.h"

void profile_add_tree(struct profile *to, struct id_map *paths, const GArray *tree,
		      const uint32_t *ids)
{
	g_autofree uint32_t *places = g_new(uint32_t, tree->len);

	for (size_t i = 0; i < tree->len; i++) {
		const struct node *node = &g_array_index(tree, struct node, i);
		struct node empty = { .parent = node->parent == NO_NODE ? NO_NODE
									: places[node->parent],
				      .region_id = ids[node->region_id] };
		uint64_t key = id_pair(empty.parent, empty.region_id);

		places[i] = empty.parent;
		if (empty.region_id == NO_REGION)
			continue;
		if (!id_map_get(paths, key) &&
		    (to->tree->len < MAX_TREE_NODES || empty.parent == NO_NODE)) {
			g_array_append_val(to->tree, empty);
			*id_map_slot(paths, key) = to->tree->len;
		}
		if (id_map_get(paths, key))
			places[i] = id_map_get(paths, key) - 1;
		else
			to->limits |= LIMIT_TREE;
		struct node *sum = &g_array_index(to->tree, struct node, places[i]);

		sum->calls += places[i] == empty.parent ? 0 : node->calls;
		sum->unmeasured += places[i] == empty.parent ? 0 : node->unmeasured;
		sum->exclusive_ns += node->exclusive_ns;
		sum->net_exclusive_ns += node->net_exclusive_ns;
		sum->estimated_exclusive_ns += node->estimated_exclusive_ns;
	}
}

static void keep_rows(GArray *rows, void *data)
{
	const uint32_t *ids = data;
	uint32_t kept = 0;

	/* The rows that go are swapped to the end, where shortening the array frees them. */
	for (uint32_t i = 0; i < rows->len; i++) {
		struct row row = *row_at(rows, i);

		if (ids[row.region_id] == NO_REGION)
			continue;
		*row_at(rows, i) = *row_at(rows, kept);
		*row_at(rows, kept++) = row;
	}
	g_array_set_size(rows, kept);
}

void profile_keep(struct profile *profile, bool (*keep)(void *data, const struct region *region),
		  void *data)
{
	g_autofree uint32_t *ids = g_new0(uint32_t, profile->regions->len + 1);
	g_autoptr(GArray) tree = profile->tree;
	struct id_map paths = { 0 };

	for (uint32_t id = 0; id < profile->regions->len; id++) {
		const struct region *region = profile_region(profile, id);

		ids[id] = region && keep(data, region) ? id : NO_REGION;
	}
	profile_each_table(profile, keep_rows, ids);
	profile->tree = g_array_new(FALSE, TRUE, sizeof(struct node));
	profile_add_tree(profile, &paths, tree, ids);
	profile_sum_tree(profile);
	id_map_deinit(&paths);
}
