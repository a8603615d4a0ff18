#include "model/region.h"

#include <glib.h>

void region_copy(struct region *to, const struct region *from)
{
	*to = *from;
	to->name = g_strdup(from->name);
	to->aliases = g_strdupv(from->aliases);
	to->module = g_strdup(from->module);
	to->file = g_strdup(from->file);
	to->group = g_strdup(from->group);
	to->key = g_strdup(from->key);
	to->build_id = g_strdup(from->build_id);
}

void region_deinit(struct region *region)
{
	g_free(region->name);
	g_strfreev(region->aliases);
	g_free(region->module);
	g_free(region->file);
	g_free(region->group);
	g_free(region->key);
	g_free(region->build_id);
	*region = (struct region){ 0 };
}
