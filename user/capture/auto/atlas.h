/*
 * From addresses in the target's processes to functions. An atlas owns its files and places, which
 * live as long as it does, and processes that map one file share them.
 */
#pragma once

#include "capture/auto/snapshot.h"
#include "plan/selection.h"

/* A mapped file. */
struct atlas_file {
	struct binary *binary;
	struct unwinder *unwinder;
	char *path;
	char *program_name; /* NULL for a library */
	GHashTable *places; /* by address */
	bool libc;
	bool borrowed; /* the binary is another's */
};

/* A function, or a part of one. */
struct place {
	struct atlas_file *file;
	uint64_t address;
	uint32_t id;	/* small and dense */
	uint32_t round; /* of the census, when it was last on a sampled stack */
	bool libc_internal;

	/* Set by name_places(). */
	char *name;	/* as in the tables */
	char *selector; /* NULL if it cannot be traced */
	bool nameless;
};

struct walked_frame {
	struct place *place; /* NULL in code that no file describes */
	uint64_t bias;	     /* of its file, in this process */
	/* Where its return address lies, and that address. Both are 0 where they are not certain.
	 */
	uint64_t slot, return_address;
};

#define WALK_LIMIT 256

struct walk {
	size_t count;
	bool sound; /* it reached the thread's first function, or the end of the copy */
	bool whole; /* the first of those */
	struct walked_frame frames[WALK_LIMIT]; /* innermost first */
};

struct atlas;

struct atlas *atlas_create(bool debuginfod);
void atlas_destroy(struct atlas *atlas);

void atlas_walk(struct atlas *atlas, const struct snapshot *snapshot, struct walk *walk);
/* Adds to `files` those that `pid` maps and that are not in it yet, the main program first. */
void atlas_files_of(struct atlas *atlas, pid_t pid, GPtrArray *files);
/* A file for a binary of the engine's. The atlas must be destroyed before that is closed. */
struct atlas_file *atlas_borrow(struct atlas *atlas, const struct candidate *candidate);
/* The function that starts at `address`. */
struct place *atlas_place(struct atlas *atlas, struct atlas_file *file, uint64_t address);
/* All of them, by id. */
const GPtrArray *atlas_places(const struct atlas *atlas);
