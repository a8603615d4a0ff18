/*
 * The ptrace side of a launch: which threads are ours, and what each of their stops means. The
 * kernel ties tracees to one thread, so all of this is called from that thread.
 */
#pragma once

#include "process/launch.h"

/* Returns when the held process may run, and tells whether to let go of it. */
typedef bool hold_fn(void *data, const struct hold *hold);

struct tracees {
	GHashTable *threads; /* from a thread's id to its struct tracee */
	GHashTable *leaving; /* ids of the processes that are being let go */
	hold_fn *hold;
	void *data;
};

void tracees_init(struct tracees *tracees, hold_fn *hold, void *data);
void tracees_deinit(struct tracees *tracees);

/* Sets errno on failure. */
bool tracees_seize(struct tracees *tracees, pid_t pid);
/* Handles a stop that waitid() has reported with WNOWAIT; `code` is its si_status. */
void tracees_stopped(struct tracees *tracees, pid_t tid, int code);
void tracees_forget(struct tracees *tracees, pid_t tid);
/* Whether the loader's probe has sent a stop to a thread that has yet to take it. */
bool tracees_expect_stop(const struct tracees *tracees);
