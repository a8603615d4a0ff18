/* Turning sites of one module into links for one process. */
#pragma once

#include "capture/engine.h"

struct link {
	const struct process *process;
	int fd;
};

/*
 * Appends to `links`. False if the kernel refuses some of the sites: those are marked, and none
 * is linked. A process that is gone is no failure; anything worse fails the run.
 */
bool links_open(struct capture *capture, const struct process *process, const GPtrArray *sites,
		GArray *links);
/* Closes and removes those of `process`, or with NULL all. */
void links_close(struct capture *capture, GArray *links, const struct process *process);
