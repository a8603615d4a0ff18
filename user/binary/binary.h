/*
 * One x86-64 ELF file, and its debug file if there is one. The file is untrusted, and may shrink
 * while it is open, so it is read and never mapped. Addresses are the file's own virtual
 * addresses. Tables are read on first use; what is returned lives as long as the binary.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct binary;

struct range {
	uint64_t start, end;
};

enum symbol_flag {
	SYMBOL_EXPORTED = 1 << 0,
	SYMBOL_IFUNC = 1 << 1, /* the address is its resolver's */
	SYMBOL_GO_ASSEMBLY = 1 << 2,
	SYMBOL_GO = 1 << 3,
	SYMBOL_LOCAL = 1 << 4,
	SYMBOL_OLD_VERSION = 1 << 5, /* newly linked programs get another */
	/* By a compiler's suffixes; see struct name_parts. */
	SYMBOL_SUFFIXED = 1 << 6,
	SYMBOL_CLONE = 1 << 7,
	SYMBOL_PART = 1 << 8,
	SYMBOL_COLD = 1 << 9,
	SYMBOL_SUFFIXES = SYMBOL_SUFFIXED | SYMBOL_CLONE | SYMBOL_PART | SYMBOL_COLD,
};

/* A defined function, from any symbol table or from Go's own. */
struct symbol {
	const char *name; /* raw, without a version */
	uint64_t address, size;
	uint32_t flags;
	uint32_t unit; /* of a static function, the same for all of one source file; else 0 */
};

/* A slot that the loader fills with the address of a function. */
struct import {
	const char *name;
	uint64_t slot;
};

/* A pointer in the file's data, as the loader would set it with no bias. */
struct pointer {
	uint64_t target;  /* 0 if it leads to another file */
	const char *name; /* of the symbol in that other file, else NULL */
};

struct binary_options {
	const char *root; /* of the file's mount namespace, for debug files; NULL for ours */
	bool debuginfod;
};

/* Takes `fd`, also on failure. `path` is the file's name under `options->root`. */
struct binary *binary_open(int fd, const char *path, const struct binary_options *options,
			   GError **error);
void binary_close(struct binary *binary);
/* Asks the servers in $DEBUGINFOD_URLS. Returns a descriptor of what they sent, or -1. */
int binary_fetch_debug_file(const char *build_id);

int binary_fd(const struct binary *binary);
const char *binary_name(const struct binary *binary); /* the base name */
const char *binary_soname(struct binary *binary);     /* or NULL */
const char *binary_build_id(struct binary *binary);   /* in hexadecimal, or NULL */
bool binary_is_relocatable(const struct binary *binary);

/* Copies up to `size` bytes of one segment, and returns how many. */
size_t binary_read(struct binary *binary, uint64_t address, void *to, size_t size);
/* At most `limit` bytes; empty outside the file. The caller frees it. */
char *binary_string(struct binary *binary, uint64_t address, size_t limit);
/* The first call reads all relocations. */
struct pointer binary_pointer(struct binary *binary, uint64_t slot);
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
/* What to add to an address, given that executable file offset `offset` is mapped at `start`. */
bool binary_bias(const struct binary *binary, uint64_t start, uint64_t offset, uint64_t *bias);
/* The executable segments. */
const struct range *binary_code(struct binary *binary, size_t *count);
/* Whether the file holds the byte at `address`, and the program cannot change it. */
bool binary_is_constant(const struct binary *binary, uint64_t address);
bool binary_in_code(const struct binary *binary, uint64_t address);

/* Sorted by address. */
const struct symbol *binary_symbols(struct binary *binary, size_t *count);
/* How many of those begin at or before `address`. */
size_t binary_symbols_up_to(struct binary *binary, uint64_t address);
/* NULL if it is not defined. Neither opens the debug file, and the second is far quicker. */
const struct symbol *binary_find(struct binary *binary, const char *name);
const struct symbol *binary_find_export(struct binary *binary, const char *name);
/* Whether other files can call the function at `address`. Does not open the debug file. */
bool binary_exports(struct binary *binary, uint64_t address);
/* The address of a variable. Slow: it keeps no index. */
bool binary_find_variable(struct binary *binary, const char *name, uint64_t *address);
/* Sorted by slot. */
const struct import *binary_imports(struct binary *binary, size_t *count);
/* The name of the import in that slot, or NULL. */
const char *binary_import_at(struct binary *binary, uint64_t slot);
/* A slot of this file that the loader fills with what `resolver` returns. */
bool binary_ifunc_slot(struct binary *binary, uint64_t resolver, uint64_t *slot);
bool binary_in_plt(struct binary *binary, uint64_t address);
/* Whether the function at `address` was made by the Go compiler. */
bool binary_is_go(struct binary *binary, uint64_t address);
/* From before 1.18, which need not keep the goroutine and the arguments in registers. */
bool binary_has_old_go(struct binary *binary);

/* The function or `.cold` part around `address`, from its symbol or else its unwind entry. */
bool binary_range_at(struct binary *binary, uint64_t address, struct range *range);
/* Appends, as uint64_t, where exceptions land in the function or part that starts at `start`. */
void binary_landing_pads(struct binary *binary, uint64_t start, GArray *addresses);

/* Where the function at `address` is defined. The caller frees `*file`. */
bool binary_source(struct binary *binary, uint64_t address, char **file, uint32_t *line);
/* Whether the debug information shows inlined copies of the function at `address`. */
bool binary_has_inlined_copies(struct binary *binary, uint64_t address);
/* Appends the raw names of all functions with inlined copies. Slow: it reads all of the DWARF. */
void binary_inlined_names(struct binary *binary, GPtrArray *names);
