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
/* A summary and a sparse recording hold their tables ready. */
bool source_has_tables(const struct source *source);
struct profile *source_tables(const struct source *source, GError **error);
/* Fails for a summary. */
bool source_require_calls(const struct source *source, GError **error);
/* Builds the tables of a recording from its events. The window is that of `options`. */
struct profile *source_replay(struct source *source, const struct builder_options *options,
			      struct replay_options replay, GError **error);
