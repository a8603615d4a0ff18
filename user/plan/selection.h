/* Selectors ([MODULE:]GLOB, or an address), and the functions that they choose in one binary. */
#pragma once

#include "binary/binary.h"
#include "model/region.h"

struct selection;

/* One place where calls of a chosen function begin. */
struct choice_entry {
	uint64_t address;
	bool part; /* a `.part` clone: reached from the function itself, it is the same call */
};

/* One row to be: a function with its clones, versions, IFUNC variants and aliases. */
struct choice {
	struct region region; /* all but file, line, inlined and counted_only */
	GArray *entries;      /* struct choice_entry; no address is in two choices */
	GPtrArray *symbols;   /* const struct symbol *, of the binary: all its names */
	bool named;	      /* a selector names it exactly */
	char *refusal;	      /* why it cannot be traced, or NULL */
};

/* Its `refusal`, or what else its names show to rule it out. NULL if nothing does. */
const char *choice_refusal(const struct choice *choice);

/* A binary as a process uses it. */
struct candidate {
	struct binary *binary;
	bool executable;	  /* it is the main program */
	const char *program_name; /* what the main program was started by, or NULL */
	/* Reads a relocated pointer, as an address of the binary. NULL without a process. */
	bool (*read_slot)(void *data, uint64_t slot, uint64_t *address);
	void *data;
};

/* Both lists end with NULL, and may be NULL. With no `include`, the executable's functions. */
struct selection *selection_create(char *const *include, char *const *exclude, GError **error);
void selection_destroy(struct selection *selection);

/* An array of struct choice *, which frees them. Notes which selectors have matched. */
GPtrArray *selection_choose(struct selection *selection, const struct candidate *candidate);
/* Whether `selection` too would take `choice`, which another one made of `candidate`. */
bool selection_covers(struct selection *selection, const struct candidate *candidate,
		      const struct choice *choice);

/*
 * Fails, with near names or the reason, if a selector has matched nothing so far. `binaries` are
 * those searched, `target` reads "redis-server (pid 812)", and `list_target` "-p 812".
 */
bool selection_check(struct selection *selection, const GPtrArray *binaries, const char *target,
		     const char *list_target, GError **error);
