/* One file to report on: a recording or a JSON summary. "-" is standard input. */
#pragma once

#include "analysis/builder.h"
#include "store/reader.h"

struct source {
	char *name;
	struct reader *reader; /* NULL for a summary */
	GBytes *summary;       /* NULL for a recording */
	/* Of a recording: its run, anchors, notes and progress, but no tables. */
	struct profile *facts;
};

/* Call source_close() after it, also on failure. */
bool source_open(struct source *source, const char *path, GError **error);
void source_close(struct source *source);
typedef struct source Source;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_close)

/* Whether it is a recording with the events of slow calls only, beside the tables of all. */
bool source_is_sparse(const struct source *source);
/* The tables that a summary or a sparse recording holds. */
struct profile *source_tables(const struct source *source, GError **error);
/*
 * Builds the tables of a recording from its events. With `quick`, calls still open at the window's
 * end may stay open, since reading stops there.
 */
struct profile *source_replay(struct source *source, const struct builder_options *options,
			      bool quick, GError **error);
