/*
 * A file being written, which takes its name only once it is complete. An empty file, a pipe or a
 * device is written in place, and "-" is standard output.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

struct outfile {
	FILE *stream;
	char *path;	/* where the bytes are going */
	char *replaces; /* the name that outfile_publish() gives it, or NULL */
	/* What outfile_undo() has to do. */
	volatile bool created, was_empty;
	int fd;
};

bool outfile_open(struct outfile *file, const char *path, GError **error);
/* For a file that is of use unfinished: a new one has its name from the start. */
bool outfile_open_growing(struct outfile *file, const char *path, GError **error);
/* Creates STEM.EXTENSION or, if that exists, STEM-2.EXTENSION and so on. */
bool outfile_open_new(struct outfile *file, const char *stem, const char *extension,
		      GError **error);
/* Puts what has been written in place, for good, and leaves it open. Fails if any write did. */
bool outfile_publish(struct outfile *file, GError **error);
/* Closes it and puts it in place. Fails if any write did. */
bool outfile_commit(struct outfile *file, GError **error);
/* Closes it, and leaves what was written under `path`. */
void outfile_keep(struct outfile *file);
/* Takes back what was neither published nor kept. A signal handler may call it. */
void outfile_undo(const struct outfile *file);
/* Always call this last. It does outfile_undo(). */
void outfile_deinit(struct outfile *file);
typedef struct outfile Outfile;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outfile, outfile_deinit)
