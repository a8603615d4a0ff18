/* Gives a profile's regions other ids, or none. */
#pragma once

#include "analysis/profile.h"

/*
 * Adds `tree`, whose region ids `ids` translates. A node that maps to NO_REGION is left out, and
 * its children move up. `paths` starts empty, and belongs with `to`.
 */
void profile_add_tree(struct profile *to, struct id_map *paths, const GArray *tree,
		      const uint32_t *ids);

/* Removes the rows and nodes of other regions. No number of a row that stays changes. */
void profile_keep(struct profile *profile, bool (*keep)(void *data, const struct region *region),
		  void *data);
