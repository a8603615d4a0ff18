/* One line on a terminal's standard error that shows how a live run is going. */
#pragma once

#include "model/sink.h"

struct status_line {
	bool enabled;
	bool drawn;
	struct progress shown;
};

/* Redraws a few times a second of the run, and never waits for the terminal. */
void status_line_update(struct status_line *line, const struct progress *progress);
/* Call it before printing anything else. */
void status_line_clear(struct status_line *line);
