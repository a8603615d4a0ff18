/* Probes on specimens in our own code. Their records name site 0, which the decoder passes over. */
#pragma once

#include "kernel/programs.h"

#define MAX_SPECIMENS 4

typedef void specimen_fn(void);

struct self {
	int file;      /* or -1 */
	uint64_t bias; /* from a file offset to its address */
};

bool self_open(struct self *self, GError **error);
void self_close(struct self *self);
/* Appends the links to `links` (int). On failure, errno has the cause. */
bool self_probe(const struct self *self, struct programs *programs, specimen_fn *const *specimens,
		size_t count, GArray *links);
/* Attaches one probe and has it closed. Opens `self` if need be. False if that fails. */
bool self_ping(struct self *self, struct programs *programs, specimen_fn *specimen,
	       struct closer *closer);
