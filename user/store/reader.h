/* Replays a recording, which is untrusted, into a sink, in memory that does not grow with it. */
#pragma once

#include <glib.h>

#include "model/sink.h"

struct reader;

/* Whether a file that starts with these bytes is a recording. */
bool is_recording(const void *start, size_t size);

/* Takes `fd`, which must be seekable, also on failure. `name` is for messages. */
struct reader *reader_open(int fd, const char *name, GError **error);
void reader_close(struct reader *reader);
typedef struct reader Reader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_close)

struct replay_options {
	/*
	 * Calls that lie wholly outside this window may be left out, which is much quicker. A
	 * `to_ns` of 0 is the end. Damage after the window only cuts the replay short.
	 */
	uint64_t from_ns, to_ns;
	bool stop_after_window; /* without the ends of calls that outlast it, or a final progress */
	bool no_events;		/* only the run, regions, notes, anchors and progress */
	/* Called after each chunk with the share of the file that has been read. May be NULL. */
	void (*advance)(void *data, double share);
	void *data;
};

/* May be called again. A file that was cut short succeeds, with no final progress. */
bool reader_replay(struct reader *reader, const struct replay_options *options, struct sink *sink,
		   GError **error);

/*
 * After a replay: the JSON summary of the whole run, if the recording has the events of slow calls
 * only; else NULL.
 */
const char *reader_tables(const struct reader *reader);
