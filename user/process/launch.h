/*
 * A command that we start, and hold with ptrace until its probes are in: at exec, at each new
 * process, and when a probe on the loader stops a thread with a SIGSTOP from the kernel
 * (SI_KERNEL), which is never delivered. All other signals and job control pass through. One
 * thread of ours does the ptrace calls, so no signal handler is needed. Nothing is written to the
 * command, and it runs on if we die.
 *
 * A stop that is already sent is swallowed, also while letting go or releasing. The probe must
 * send no more from then on, so disarm it before either.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct launch;

enum hold_reason {
	HOLD_EXEC,
	HOLD_FORK, /* `pid` is new, and has not run yet */
	HOLD_LOADER,
};

struct hold {
	enum hold_reason reason;
	pid_t pid;
	pid_t parent; /* for HOLD_FORK */
};

/* Returns once the command's exec has succeeded; the first hold is that exec. */
struct launch *launch_start(char *const *argv, GError **error);
pid_t launch_pid(const struct launch *launch);

/* Readable while a process is held, and once the command has ended. */
int launch_fd(const struct launch *launch);
/* Does not block. Holds come one at a time, and each is answered with launch_resume(). */
bool launch_next(struct launch *launch, struct hold *hold);
/* With `let_go`, all threads of the held process are released for good, so that it can ptrace. */
void launch_resume(struct launch *launch, bool let_go);

/* Whether the command itself has ended, and its wait `status`, if wanted. Does not block. */
bool launch_ended(struct launch *launch, int *status);
/* Releases every process. The command stays our child, and launch_ended() still works. */
void launch_release(struct launch *launch);
/* Releases too. A command still at its first hold is killed, since it has not begun. */
void launch_destroy(struct launch *launch);
