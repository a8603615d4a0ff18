#include "capture/running.h"

#include "capture/demand.h"
#include "capture/guide.h"
#include "capture/images.h"
#include "capture/outlet.h"
#include "capture/stacks.h"
#include "capture/threads.h"
#include "capture/tiers.h"
#include "process/process.h"

struct open_call {
	struct unit *unit;
	struct event entry;
};

struct running {
	pid_t pid;
	uint64_t since;
	enum cpu_state state;
	GArray *calls; /* struct open_call, outermost first */
};

static void running_destroy(void *data)
{
	struct running *running = data;

	g_array_unref(running->calls);
	g_free(running);
}

static const struct open_call *innermost(const struct running *running)
{
	GArray *calls = running->calls;

	return calls->len ? &g_array_index(calls, struct open_call, calls->len - 1) : NULL;
}

/* Go's frames are not addresses, and the region of a tap depends on arguments that are gone. */
static bool can_be_found(const struct unit *unit, const struct module *module)
{
	return unit->module == module && unit->kind == UNIT_FUNCTION && !unit->tap &&
	       !unit->region.counted_only && unit->live && unit->live->state == UNIT_WATCHED &&
	       unit->openers->len && !((const struct site *)unit->openers->pdata[0])->go;
}

static struct unit *unit_at(struct capture *capture, struct process *process, uint64_t address,
			    bool *part)
{
	const struct image *image = image_at(process, address);

	for (guint i = 0; image && image->chosen && i < capture->plan.units->len; i++) {
		struct unit *unit = capture->plan.units->pdata[i];

		for (guint j = 0; can_be_found(unit, image->module) && j < unit->entries->len;
		     j++) {
			const struct choice_entry *entry =
				&g_array_index(unit->entries, struct choice_entry, j);

			*part = entry->part;
			if (entry->address == address - image->bias)
				return unit;
		}
	}
	return NULL;
}

static void add_call(struct capture *capture, struct process *process, struct running *running,
		     const struct running_call *call)
{
	const struct open_call *caller = innermost(running);
	bool part = false;
	struct open_call open = {
		.unit = unit_at(capture, process, call->function, &part),
		.entry = { .kind = EVENT_ENTER, .frame = call->frame + ORDINARY_STACK },
	};
	const struct window_record window = { .record = { .time = running->since, .words = 1 },
					      .stack = { call->return_address } };

	if (!open.unit || (caller && (open.entry.frame >= caller->entry.frame ||
				      (part && caller->unit == open.unit))))
		return;
	if (open.unit->live->departures)
		demand_call_begins(capture, open.unit);
	tiers_route_call(capture, process, open.unit, &window, &open.entry);
	g_array_append_val(running->calls, open);
}

void capture_add_running(struct capture *capture, const struct running_thread *thread)
{
	struct process *process =
		g_hash_table_lookup(capture->processes, GINT_TO_POINTER(thread->pid));

	if (!process)
		return;

	struct running *running = g_new(struct running, 1);

	*running = (struct running){ thread->pid, thread->time_ns, thread->state,
				     g_array_new(false, false, sizeof(struct open_call)) };
	for (size_t i = 0; i < thread->count; i++)
		add_call(capture, process, running, &thread->calls[i]);
	g_hash_table_insert(capture->running, GINT_TO_POINTER(thread->tid), running);
}

void running_find(struct capture *capture)
{
	const struct capture_options *options = &capture->options;

	if (!options->guide || !options->guide->find_running || options->launch)
		return;
	capture->running = g_hash_table_new_full(NULL, NULL, NULL, running_destroy);
	capture->last_blind_at = 0;
	options->guide->find_running(options->guide->data, capture);
	if (!capture->last_blind_at)
		return;
	/* Some call ends where no probe is yet. Once one is there, look again. */
	g_hash_table_remove_all(capture->running);
	engine_settle(capture);
	options->guide->find_running(options->guide->data, capture);
}

void running_note(struct capture *capture, const struct thread *thread, struct unit *unit,
		  struct event event)
{
	struct running *running =
		capture->running
			? g_hash_table_lookup(capture->running, GUINT_TO_POINTER(thread->tid))
			: NULL;

	if (!running || thread->last_time < running->since)
		return;
	for (const struct open_call *last; (last = innermost(running));) {
		bool tail_caller = unit && last->unit != unit && last->unit->tail_calls;

		if (last->entry.frame > event.frame ||
		    (last->entry.frame == event.frame && tail_caller))
			break;
		g_array_set_size(running->calls, running->calls->len - 1);
	}
	if (unit && event.kind == EVENT_ENTER && can_be_found(unit, unit->module))
		g_array_append_vals(running->calls, &(struct open_call){ unit, event }, 1);
}

static void deliver_thread(struct capture *capture, struct thread *thread,
			   const struct running *running)
{
	enum cpu_state state = thread->schedule.known ? thread->schedule.state : running->state;

	for (guint i = 0; i < running->calls->len; i++) {
		const struct open_call *call = &g_array_index(running->calls, struct open_call, i);
		struct event entry = call->entry;

		/* An exception or a long jump may have left it. */
		if (call->unit->live->state != UNIT_WATCHED ||
		    (thread->last_time >= running->since && entry.frame < thread->last_sp))
			continue;
		entry.region = call->unit->live->region;
		if (entry.region == NO_REGION)
			entry.region = outlet_region(capture, call->unit, NULL);
		entry.flags |= ENTER_ALREADY | (call->unit->tail_calls ? 0 : ENTER_NO_TAIL);
		thread->owed_ns = 0;
		outlet_event(capture, thread, entry);
	}
	if (thread->id != NO_THREAD && capture->options.cpu_time)
		outlet_event(
			capture, thread,
			(struct event){ .kind = EVENT_CPU, .flags = state, .region = NO_REGION });
}

void running_deliver(struct capture *capture)
{
	g_autoptr(GHashTable) all = g_steal_pointer(&capture->running);
	GHashTableIter each;
	void *tid, *value;

	if (!all)
		return;
	g_hash_table_iter_init(&each, all);
	while (g_hash_table_iter_next(&each, &tid, &value)) {
		const struct running *running = value;
		const struct record record = {
			.pid = (uint32_t)running->pid,
			.tid = GPOINTER_TO_UINT(tid),
			.losses = programs_losses_of(capture->programs, GPOINTER_TO_UINT(tid)),
		};
		g_autofree char *alive = process_thread_name(running->pid, GPOINTER_TO_INT(tid));
		struct thread *thread =
			alive && running->calls->len ? thread_find(capture, &record) : NULL;

		if (thread)
			deliver_thread(capture, thread, running);
	}
}
