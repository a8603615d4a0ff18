/* Real binaries for the tests, made by the system's tools in a directory that goes at exit. */
#pragma once

#include "binary/binary.h"

typedef struct binary binary_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(binary_t, binary_close)

const char *specimen_directory(void);
/* Runs a shell command there, with tests/programs as $SRC, and returns what it prints. */
char *specimen_output(const char *command);
void specimen_run(const char *command);
/* `options` may be NULL. */
struct binary *specimen_open(const char *name, const struct binary_options *options);
/* Of the first symbol with that raw name, or 0. */
uint64_t specimen_address(struct binary *binary, const char *name);
/* The bytes as a binary, or NULL. */
struct binary *specimen_from_bytes(const void *bytes, size_t size);
