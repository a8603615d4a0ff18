#include "capture/threads.h"

#include "capture/budget.h"
#include "capture/outlet.h"
#include "capture/taps.h"
#include "process/process.h"

void thread_lost_events(struct capture *capture, struct thread *thread)
{
	const struct tap_client *taps = capture->options.taps;

	thread->repeat_count = 0;
	thread->leaving = 0;
	if (thread->id == NO_THREAD)
		return;
	outlet_event(capture, thread, (struct event){ .kind = EVENT_LOST, .region = NO_REGION });
	if (taps)
		taps->thread_ended(taps->data, thread->id);
}

/* `losses` is the thread's loss count at its end. */
static void end_thread(struct capture *capture, struct thread *thread, uint64_t time,
		       uint32_t losses)
{
	const struct tap_client *taps = capture->options.taps;
	struct thread **cached = &capture->thread_cache[thread->tid % THREAD_CACHE];

	if (thread->losses != losses)
		thread_lost_events(capture, thread);
	thread->last_time = MAX(thread->last_time, time);
	if (thread->id != NO_THREAD) {
		if (taps)
			taps->thread_ended(taps->data, thread->id);
		outlet_event(capture, thread,
			     (struct event){ .kind = EVENT_THREAD_END, .region = NO_REGION });
		g_array_append_val(capture->free_thread_ids, thread->id);
	}
	if (*cached == thread)
		*cached = NULL;
	budget_thread_ends(capture, thread);
	g_hash_table_remove(capture->threads, GUINT_TO_POINTER(thread->tid));
}

struct thread *thread_find_slowly(struct capture *capture, const struct record *record)
{
	struct thread *thread =
		g_hash_table_lookup(capture->threads, GUINT_TO_POINTER(record->tid));
	struct process *process =
		g_hash_table_lookup(capture->processes, GUINT_TO_POINTER(record->pid));

	/* Its id has been used again, and the record of its end was lost. */
	if (thread && thread->process != process) {
		end_thread(capture, thread, 0, record->losses);
		thread = NULL;
	}
	if (!process)
		return NULL;
	if (!thread) {
		g_autofree char *name = process_thread_name(process->pid, (pid_t)record->tid);

		thread = g_new(struct thread, 1);
		*thread = (struct thread){ .process = process,
					   .tid = record->tid,
					   .id = NO_THREAD,
					   .losses = record->losses };
		g_strlcpy(thread->name, name ? name : "", sizeof(thread->name));
		g_hash_table_insert(capture->threads, GUINT_TO_POINTER(record->tid), thread);
	}
	capture->thread_cache[record->tid % THREAD_CACHE] = thread;
	return thread;
}

void threads_note(struct capture *capture, const struct name_record *named)
{
	const struct record *record = &named->record;
	struct thread *thread =
		g_hash_table_lookup(capture->threads, GUINT_TO_POINTER(record->tid));

	if (!thread)
		return;
	if (strncmp(thread->name, named->name, TASK_NAME_BYTES) != 0) {
		strncpy(thread->name, named->name, TASK_NAME_BYTES);
		if (thread->id != NO_THREAD)
			outlet_thread(capture, thread);
	}
	if (record->kind == RECORD_EXIT)
		end_thread(capture, thread, record->time, record->losses);
}

void threads_end_process(struct capture *capture, const struct process *process, uint64_t time)
{
	g_autoptr(GList) threads = g_hash_table_get_values(capture->threads);

	for (const GList *item = threads; item; item = item->next) {
		struct thread *thread = item->data;

		if (thread->process == process)
			end_thread(capture, thread, time,
				   programs_losses_of(capture->programs, thread->tid));
	}
}

void threads_finish(struct capture *capture)
{
	g_autoptr(GList) threads = g_hash_table_get_values(capture->threads);

	for (const GList *item = threads; item; item = item->next) {
		struct thread *thread = item->data;

		if (thread->losses != programs_losses_of(capture->programs, thread->tid))
			thread_lost_events(capture, thread);
	}
}
