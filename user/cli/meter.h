/* Replays a recording with its progress on the terminal, if it takes long. */
#pragma once

#include "api/source.h"

/*
 * As source_replay(). With `quick`, calls still open at the window's end may stay open, since
 * reading stops there.
 */
struct profile *meter_replay(struct source *source, const struct builder_options *options,
			     bool quick, GError **error);
