/* Chooses among the regions of a run by the names that its tables show. */
#pragma once

#include "analysis/profile.h"

struct region_filter;

/*
 * Each text is [MODULE:]GLOB, where GLOB matches a name with or without its parameters, an alias,
 * a key, or "name [key]". `option` is for messages, and borrowed. `texts` may be NULL.
 */
struct region_filter *region_filter_create(const char *option, char *const *texts, GError **error);
void region_filter_destroy(struct region_filter *filter);
typedef struct region_filter RegionFilter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RegionFilter, region_filter_destroy)

/* The index of the last text that matches, or -1. */
int region_filter_find(struct region_filter *filter, const struct region *region);

static inline bool region_filter_matches(struct region_filter *filter, const struct region *region)
{
	return region_filter_find(filter, region) >= 0;
}

/* Fails, with near names, if one of the texts has matched none of the regions that it was shown. */
bool region_filter_check(const struct region_filter *filter, GError **error);
