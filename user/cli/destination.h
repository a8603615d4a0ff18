/* The one file that a command writes its results to: whole, or not at all. */
#pragma once

#include "store/outfile.h"

/*
 * Opens `path`, which `option` named, unless that would replace a recording or one of the `inputs`.
 * Until destination_close(), a signal that ends the program first takes back what was written.
 */
bool destination_open(struct outfile *file, const char *option, const char *path,
		      char *const *inputs, GError **error);
/* In place of outfile_deinit(). */
void destination_close(struct outfile *file);
