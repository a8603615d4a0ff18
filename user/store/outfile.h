/*
 * A file being written, which replaces an existing one only once it is complete. A new or empty
 * file, a pipe or a device is written in place, and "-" is standard output.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct outfile {
	FILE *stream;
	char *path;	/* where the bytes are going */
	char *replaces; /* the file that outfile_commit() replaces, or NULL */
	bool created;
};

bool outfile_open(struct outfile *file, const char *path, GError **error);
/* Creates STEM.EXTENSION or, if that exists, STEM-2.EXTENSION and so on. */
bool outfile_open_new(struct outfile *file, const char *stem, const char *extension,
		      GError **error);
/* Closes it and puts it in place. Fails if any write did. */
bool outfile_commit(struct outfile *file, GError **error);
/* Closes it, and leaves what was written under `path`. */
void outfile_keep(struct outfile *file);
/* Always call this last. It removes a file that was created and neither committed nor kept. */
void outfile_deinit(struct outfile *file);
typedef struct outfile Outfile;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outfile, outfile_deinit)
