/* Asks the kernel for a thread's saved registers and scheduler state. The thread notices nothing.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "thread_state.h"

struct thread_reader;

struct thread_reader *thread_reader_create(GError **error);
void thread_reader_destroy(struct thread_reader *reader);
/* False if the thread has gone. */
bool thread_reader_read(struct thread_reader *reader, pid_t tid, struct thread_state *state);
