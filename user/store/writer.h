/* A sink that writes a recording. docs/recording.md describes the format. */
#pragma once

#include <glib.h>

#include "model/sink.h"

struct writer;

/*
 * With a NULL `path` it makes up a name that is not in use. An existing file is replaced only by
 * a successful writer_finish(); until then the recording grows beside it.
 */
struct writer *writer_create(const char *path, GError **error);
struct sink *writer_sink(struct writer *writer);
/*
 * Makes it a recording of slow calls, and gives it the JSON summary of all calls. Each one replaces
 * the last at the end of the file, so that a run in which nothing happens takes no more room.
 */
void writer_set_tables(struct writer *writer, const char *summary);
/* False once a write has failed, as on a full disk: end the run then. */
bool writer_check(const struct writer *writer, GError **error);
/* After a run that succeeded. On failure, what was written is at writer_path(). */
bool writer_finish(struct writer *writer, GError **error);

/* Where the recording is now, and its size. */
const char *writer_path(const struct writer *writer);
uint64_t writer_size(const struct writer *writer);

/* Without writer_finish(), a recording that has events stays at writer_path(); others go. */
void writer_destroy(struct writer *writer);
typedef struct writer Writer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_destroy)
