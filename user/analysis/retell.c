#include "analysis/retell.h"

struct told_call told_call_of(const struct call *call)
{
	return (struct told_call){
		.begin_ns = call->begin_ns,
		.end_ns = call->end_ns,
		.region_id = call->region_id,
		.depth = call->depth,
		.cost_ns = (uint32_t)MIN(call->exclusive_cost_ns, UINT32_MAX),
		.ending = call->ending,
		.flags = (call->already ? ENTER_ALREADY : 0) | (call->blind ? ENTER_BLIND : 0),
	};
}

static void emit(struct reteller *reteller, struct event event)
{
	event.thread = reteller->next.thread;
	event.time_ns = reteller->next.time_ns = MAX(event.time_ns, reteller->next.time_ns);
	reteller->sink->events(reteller->sink, &event, 1);
}

void retell_on(struct reteller *reteller, const struct thread_info *thread, uint64_t stack,
	       uint64_t time_ns)
{
	uint32_t id = (uint32_t)thread->tid % RETOLD_THREADS;

	reteller->next = (struct event){ .thread = id, .time_ns = time_ns };
	if (reteller->tids[id] && reteller->tids[id] != thread->tid)
		emit(reteller, (struct event){ .kind = EVENT_THREAD_END });
	reteller->tids[id] = thread->tid;
	reteller->sink->thread(reteller->sink, id, thread);
	emit(reteller, (struct event){ .kind = EVENT_STACK, .value = stack });
}

static uint64_t frame_at(uint32_t depth)
{
	return 2 * (MAX_DEPTH + 1 - (uint64_t)depth);
}

void retell_end(struct reteller *reteller, const struct told_call *call, GArray *open)
{
	struct event event = { .time_ns = call->end_ns,
			       .frame = frame_at(call->depth),
			       .region = call->region_id,
			       .cost_ns = call->cost_ns };

	/* A resumption with no token leaves the call unmeasured. */
	event.kind = call->ending == ENDED_RETURNED  ? EVENT_RETURN
		     : call->ending == ENDED_UNWOUND ? EVENT_UNWIND
						     : EVENT_RESUME;
	event.frame += event.kind == EVENT_UNWIND;
	if (call->ending != ENDED_OPEN)
		emit(reteller, event);
	g_array_set_size(open, open->len - 1);
}

static int compare_starts(const void *left, const void *right)
{
	const struct told_call *a = left, *b = right;

	if (a->begin_ns != b->begin_ns)
		return a->begin_ns < b->begin_ns ? -1 : 1;
	return (a->depth > b->depth) - (a->depth < b->depth);
}

/* Ends the open calls that were over by `time_ns`, or cannot be around a call at `depth`. */
static void end_before(struct reteller *reteller, GArray *open, uint32_t depth, uint64_t time_ns)
{
	while (open->len) {
		struct told_call call = g_array_index(open, struct told_call, open->len - 1);

		if (call.depth < depth && (call.ending == ENDED_OPEN || call.end_ns > time_ns))
			break;
		call.end_ns = MIN(call.end_ns, time_ns);
		retell_end(reteller, &call, open);
	}
}

void retell_calls(struct reteller *reteller, GArray *calls, GArray *open)
{
	g_array_sort(calls, compare_starts);
	for (size_t i = 0; i < calls->len; i++) {
		const struct told_call *call = &g_array_index(calls, struct told_call, i);

		end_before(reteller, open, call->depth, call->begin_ns);
		emit(reteller, (struct event){ .kind = EVENT_ENTER,
					       .time_ns = call->begin_ns,
					       .frame = frame_at(call->depth),
					       .region = call->region_id,
					       .flags = call->flags });
		g_array_append_vals(open, call, 1);
	}
	end_before(reteller, open, UINT32_MAX, UINT64_MAX);
}
