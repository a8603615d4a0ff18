/* The files that a process maps: each is opened and planned once, however many map it. */
#pragma once

#include "capture/engine.h"

GHashTable *images_create_files(void);

/* Reads the process's mappings, and plans what is new; with `may_arm`, arms it too. False if
 * nothing was. */
bool images_refresh(struct capture *capture, struct process *process, GError **error);
/* Arms the new images of all processes, and the units that came with them. */
void images_arm(struct capture *capture);
/* Disarms and forgets them all. */
void images_drop(struct capture *capture, struct process *process);

static inline struct image *image_of(const struct process *process, const struct module *module)
{
	if (module->id >= process->images->len)
		return NULL;
	struct image *image = &g_array_index(process->images, struct image, module->id);

	return image->module ? image : NULL;
}

/* `index` is below the length of `mapped`. */
static inline struct image *image_by_index(const struct process *process, guint index)
{
	return &g_array_index(process->images, struct image,
			      g_array_index(process->mapped, uint32_t, index));
}

/* The image whose code holds `address`, or NULL. */
static inline const struct image *image_at(struct process *process, uint64_t address)
{
	for (guint tried = 0; tried < process->mapped->len; tried++, process->last_found++) {
		if (process->last_found >= process->mapped->len)
			process->last_found = 0;
		const struct image *image = image_by_index(process, process->last_found);

		if (address >= image->code.start && address < image->code.end)
			return image;
	}
	return NULL;
}
