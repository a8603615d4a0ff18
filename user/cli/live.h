/*
 * A live run as a command sees it: the launched command, signals, the time limit and the exit
 * status. A command calls live_start(); then live_run(), or live_step() in a loop of its own and
 * live_finish(); writes its results; and returns live_exit().
 */
#pragma once

#include "analysis/builder.h"
#include "cli/status_line.h"
#include "cli/target.h"

/* Start with all zero: `g_auto(Live) live = { 0 };`. */
struct live {
	struct builder *builder; /* has the tables */
	struct capture *capture;
	struct launch *launch; /* NULL when attached */
	struct status_line status_line;
	bool over; /* a signal, the time limit or the target's end has come */

	struct live_state *state;
};

/*
 * Returns with the probes live, and says so. The run also goes to `sink`, unless that is NULL.
 * Both arguments are borrowed. From here on, signals that end a run are blocked.
 */
bool live_start(struct live *live, const struct target *target, struct sink *sink, GError **error);
/* Waits a few milliseconds at most, less if `fd` (or -1) is readable, and does what is due. */
bool live_step(struct live *live, int fd, GError **error);
/* Detaches, so that the builder has the whole run. */
void live_finish(struct live *live);

/* Steps with a status line until the run is over or `check` (or NULL) fails, and then finishes. */
typedef bool live_check_fn(void *data, GError **error);
bool live_run(struct live *live, live_check_fn *check, void *data, GError **error);

/* Says `error`, if there is one; waits for a launched command; returns the exit status. */
int live_exit(struct live *live, const GError *error);

void live_deinit(struct live *live);
typedef struct live Live;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Live, live_deinit)
