/* Names for places: the ones that the tables will use, and selectors that choose them. */
#pragma once

#include "capture/auto/atlas.h"
#include "plan/selection.h"

/* Names every place that has no name yet. One call for many is much quicker than many calls. */
void name_places(struct atlas *atlas);
/* Adds to `places` those of the functions that `selection` chooses in `file`. */
void add_selected_places(struct atlas *atlas, struct atlas_file *file, struct selection *selection,
			 GPtrArray *places);
/* A selector for the function `name` of `file`. The caller frees it. */
char *selector_in(const struct atlas_file *file, const char *name);
