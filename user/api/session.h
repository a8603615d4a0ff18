/* A capture with its tables and its scout: the live run of both the command and the library. */
#pragma once

#include "analysis/builder.h"
#include "capture/capture.h"
#include "model/tee.h"

struct session_options {
	struct capture_options capture;	       /* its `sink`, if any, also gets the run */
	const struct builder_options *builder; /* may be NULL */
	bool scouted;			       /* see scout_create() */
	unsigned call_depth;
};

/* Start with all zero, and do not move it. */
struct session {
	struct builder *builder;
	struct capture *capture; /* NULL unless it has started */
	struct scout *scout;
	struct capture_options options;
	struct tee tee;
};

/* Returns with the probes live. What `options` points to is borrowed. */
bool session_start(struct session *session, const struct session_options *options, GError **error);
bool session_step(struct session *session, GError **error);
/* Detaches, so that the builder has the whole run. */
void session_finish(struct session *session);
/* Frees all but the builder. */
void session_release(struct session *session);
void session_deinit(struct session *session);
