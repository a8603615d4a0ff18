/* The threads that have hit a probe. */
#pragma once

#include "capture/engine.h"

/* The thread of a record, new or not. NULL if its process is not traced. */
struct thread *thread_find_slowly(struct capture *capture, const struct record *record);

static inline struct thread *thread_find(struct capture *capture, const struct record *record)
{
	struct thread *thread = capture->thread_cache[record->tid % THREAD_CACHE];

	return thread && thread->tid == record->tid && thread->process->pid == (pid_t)record->pid
		       ? thread
		       : thread_find_slowly(capture, record);
}

void thread_lost_events(struct capture *capture, struct thread *thread);

/* For each of the thread's records: its count of losses shows a gap before it. */
static inline void thread_check_losses(struct capture *capture, struct thread *thread,
				       const struct record *record)
{
	if (thread->losses == record->losses)
		return;
	thread->losses = record->losses;
	thread_lost_events(capture, thread);
}

/* `steady` if the units that are always on must make room for it. */
static inline void thread_charge(struct capture *capture, struct thread *thread, uint64_t cost_ns,
				 bool steady)
{
	if (!thread->step_ns)
		g_ptr_array_add(capture->active, thread);
	thread->step_ns += cost_ns;
	thread->step_steady_ns += steady ? cost_ns : 0;
}

/* Takes a RECORD_EXIT or a RECORD_RENAME. */
void threads_note(struct capture *capture, const struct name_record *named);
void threads_end_process(struct capture *capture, const struct process *process, uint64_t time);
/* Marks the threads whose last events were lost, which no later record will show. */
void threads_finish(struct capture *capture);
