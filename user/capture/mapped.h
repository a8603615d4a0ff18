/* Opening a file that a process maps, as the selectors need to see it. */
#pragma once

#include "plan/selection.h"
#include "process/process.h"

struct mapped_file {
	struct candidate candidate;
	pid_t pid;
	uint64_t bias;
};

/* The caller closes `candidate.binary`, and must not move `file`. */
bool mapped_open(struct mapped_file *file, pid_t pid, const struct mapping *mapping,
		 const char *program_name, bool debuginfod, GError **error);
