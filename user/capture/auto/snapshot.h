/* A thread's user state at one moment, with the top of its stack. */
#pragma once

#include <sys/types.h>

#include "binary/x86_64/unwinder.h"

/* How much of a stack is copied. Callers beyond it are not seen. */
#define SNAPSHOT_BYTES (32 << 10)

enum activity {
	ACTIVITY_USER,
	ACTIVITY_KERNEL, /* on a CPU, in a system call or a fault */
	ACTIVITY_RUNNABLE,
	ACTIVITY_BLOCKED,
};

struct snapshot {
	pid_t pid, tid;
	uint64_t monotonic_ns; /* on the kernel's own clock */
	enum activity activity;
	struct registers registers;
	struct stack_copy stack;
};

/* The snapshot is borrowed for the call. */
typedef void snapshot_fn(void *data, const struct snapshot *snapshot);
