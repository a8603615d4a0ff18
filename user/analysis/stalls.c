/*
 * A call is known to be slow only when it ends, so each stack remembers the calls that ended
 * lately under its open ones. A stall is told with those and with its open callers. A caller that
 * is watched too may yet prove slow, and by then its earlier calls could no longer be told in
 * order, so they are told now.
 */
#include "analysis/stalls.h"

#include "analysis/retell.h"
#include "analysis/timeline.h"

/* How many ended calls a stack remembers; fewer once all stacks together have many. */
#define STACK_MEMORY 65536
#define SMALL_STACK_MEMORY 1024
#define TOTAL_MEMORY (1 << 20)
/* A watched caller that began this long before a stall is taken for a main loop. */
#define LOOK_BACK_NS NS_PER_S
/* Making the tables holds up the tracer, so that may take one part in this many of its time. */
#define TABLES_DUTY 100

struct memory {
	uint64_t stack_id;
	GArray *ended, *told; /* struct told_call; `told` are open and have been passed on */
	uint64_t stall_end_ns, told_ns, forgot_ns;
};

struct watch {
	uint64_t threshold_ns;
	bool told;
};

struct stalls {
	struct sink sink;
	struct stall_options options;
	struct builder *builder;
	struct sink *pairing; /* the builder's */
	GArray *watches;      /* by region */
	GArray *anchors;
	struct memory *current;
	GHashTable *others; /* struct memory by stack id */
	size_t remembered;
	uint64_t stacks_told, next_tables_ns;
	bool said_forgot;
	struct reteller reteller;
};

static struct watch *watch_of(const struct stalls *stalls, uint32_t region)
{
	return &g_array_index(stalls->watches, struct watch, region);
}

static struct told_call *told_at(const GArray *calls, size_t index)
{
	return &g_array_index(calls, struct told_call, index);
}

static struct memory *memory_create(void)
{
	struct memory *memory = g_new0(struct memory, 1);

	memory->ended = g_array_new(FALSE, FALSE, sizeof(struct told_call));
	memory->told = g_array_new(FALSE, FALSE, sizeof(struct told_call));
	return memory;
}

static void memory_destroy(void *data)
{
	struct memory *memory = data;

	g_array_unref(memory->ended);
	g_array_unref(memory->told);
	g_free(memory);
}

static struct memory *memory_of(struct stalls *stalls, uint64_t stack_id)
{
	struct memory *old = stalls->current;
	bool in_use = old->ended->len || old->told->len;
	void *found = NULL;

	if (old->stack_id == stack_id)
		return old;
	g_hash_table_steal_extended(stalls->others, &stack_id, NULL, &found);
	if (in_use)
		g_hash_table_insert(stalls->others, &old->stack_id, old);
	else if (found)
		memory_destroy(old);
	stalls->current = found ? found : in_use ? memory_create() : old;
	stalls->current->stack_id = stack_id;
	return stalls->current;
}

static void keep_ended(struct stalls *stalls, struct memory *memory, size_t count)
{
	stalls->remembered -= memory->ended->len - count;
	g_array_set_size(memory->ended, count);
}

/* Of the older half, only calls that took much longer than most can explain a stall. */
static void thin_out(struct stalls *stalls, struct memory *memory)
{
	GArray *ended = memory->ended;
	size_t half = ended->len / 2, kept = 0;
	uint64_t last_ns = told_at(ended, half)->end_ns;
	uint64_t long_ns = less(last_ns, told_at(ended, 0)->end_ns) / 64;

	for (size_t i = 0; i < ended->len; i++) {
		const struct told_call *call = told_at(ended, i);

		if (i >= half || (call->end_ns - call->begin_ns > long_ns && kept < half / 2))
			*told_at(ended, kept++) = *call;
	}
	memory->forgot_ns = last_ns;
	keep_ended(stalls, memory, kept);
}

static void remember(struct stalls *stalls, struct memory *memory, const struct call *call)
{
	struct told_call told = told_call_of(call);

	if (memory->ended->len >=
	    (stalls->remembered < TOTAL_MEMORY ? STACK_MEMORY : SMALL_STACK_MEMORY))
		thin_out(stalls, memory);
	g_array_append_val(memory->ended, told);
	stalls->remembered++;
}

/* Adds the callers that have not been told, and returns from when ended calls are wanted. */
static uint64_t add_callers(const struct stalls *stalls, const struct memory *memory,
			    const struct call *stall, GArray *calls)
{
	uint64_t from_ns = stall->begin_ns;

	for (struct call caller = *stall; call_step_out(&caller);) {
		struct told_call told = told_call_of(&caller);
		bool young = less(stall->begin_ns, caller.begin_ns) < LOOK_BACK_NS;

		if (young && watch_of(stalls, caller.region_id)->threshold_ns != UINT64_MAX)
			from_ns = caller.begin_ns;
		if (caller.depth >= memory->told->len)
			g_array_append_val(calls, told);
		else if (!young || from_ns <= memory->told_ns)
			break;
	}
	return from_ns;
}

static void tell_regions(struct stalls *stalls, const GArray *calls)
{
	struct sink *next = stalls->options.next;

	for (size_t i = 0; i < calls->len; i++) {
		uint32_t id = told_at(calls, i)->region_id;

		if (!watch_of(stalls, id)->told)
			next->region(next, id, builder_region(stalls->builder, id));
		watch_of(stalls, id)->told = true;
	}
}

static void note_forgetting(struct stalls *stalls)
{
	struct note note = { .kind = NOTE_ADVICE,
			     .text = "a slow call made too many calls to keep; the time of its "
				     "early, short ones is shown as their callers'" };

	if (!stalls->said_forgot)
		stalls->options.next->note(stalls->options.next, &note);
	stalls->said_forgot = true;
}

static void tell(struct stalls *stalls, struct memory *memory, const struct call *call, bool slow)
{
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct told_call));
	struct told_call told = told_call_of(call);
	bool entered = call->depth < memory->told->len;
	uint64_t from_ns = slow ? add_callers(stalls, memory, call, calls) : UINT64_MAX;

	for (size_t i = 0; slow && i < memory->ended->len; i++) {
		if (told_at(memory->ended, i)->begin_ns >= from_ns)
			g_array_append_vals(calls, told_at(memory->ended, i), 1);
	}
	if (!entered)
		g_array_append_val(calls, told);
	if (slow && memory->forgot_ns > call->begin_ns)
		note_forgetting(stalls);
	tell_regions(stalls, calls);
	/* Keyed spans overlap, so each gets a stack of its own. */
	uint64_t stack = call->stack_id ? 2 * call->stack_id : 2 * stalls->stacks_told++ + 1;
	uint64_t first_ns = call->end_ns;

	for (size_t i = 0; i < calls->len; i++)
		first_ns = MIN(first_ns, told_at(calls, i)->begin_ns);
	retell_on(&stalls->reteller, call->thread, stack, first_ns);
	retell_calls(&stalls->reteller, calls, memory->told);
	while (memory->told->len > call->depth)
		retell_end(&stalls->reteller, &told, memory->told);
	keep_ended(stalls, memory, 0);
	memory->told_ns = call->end_ns;
}

static void observe(void *data, const struct call *call)
{
	struct stalls *stalls = data;
	struct memory *memory = memory_of(stalls, call->stack_id);
	bool slow = call->ending != ENDED_UNMEASURED &&
		    call->end_ns - call->begin_ns > watch_of(stalls, call->region_id)->threshold_ns;

	if (slow || call->depth < memory->told->len)
		tell(stalls, memory, call, slow);
	else if (call->depth)
		remember(stalls, memory, call);
	if (slow) {
		stalls->options.stall(stalls->options.data, call, stalls->anchors,
				      memory->stall_end_ns > call->begin_ns);
		memory->stall_end_ns = call->end_ns;
	}
	if (!call->depth) {
		keep_ended(stalls, memory, 0);
		memory->stall_end_ns = memory->told_ns = memory->forgot_ns = 0;
	}
}

static void on_begin(struct sink *sink, const struct run *run)
{
	struct stalls *stalls = (struct stalls *)sink;
	struct run told = *run;
	struct note note = { .kind = NOTE_ADVICE,
			     .text = "only the events of slow calls were kept, so only they and "
				     "their callers are here" };

	told.cpu_time = told.scoped = false;
	timeline_add(stalls->anchors, &run->anchor);
	stalls->pairing->begin(stalls->pairing, run);
	stalls->options.next->begin(stalls->options.next, &told);
	stalls->options.next->note(stalls->options.next, &note);
}

static void on_region(struct sink *sink, uint32_t id, const struct region *region)
{
	struct stalls *stalls = (struct stalls *)sink;

	if (id >= stalls->watches->len)
		g_array_set_size(stalls->watches, id + 1);
	watch_of(stalls, id)->threshold_ns =
		stalls->options.threshold_ns(stalls->options.data, region);
	stalls->pairing->region(stalls->pairing, id, region);
}

static void on_thread(struct sink *sink, uint32_t id, const struct thread_info *thread)
{
	struct sink *pairing = ((struct stalls *)sink)->pairing;

	pairing->thread(pairing, id, thread);
}

static void on_events(struct sink *sink, const struct event *events, size_t count)
{
	struct sink *pairing = ((struct stalls *)sink)->pairing;

	pairing->events(pairing, events, count);
}

static void on_note(struct sink *sink, const struct note *note)
{
	struct sink *pairing = ((struct stalls *)sink)->pairing;

	pairing->note(pairing, note);
}

static void on_anchor(struct sink *sink, const struct anchor *anchor)
{
	struct stalls *stalls = (struct stalls *)sink;
	size_t known = stalls->anchors->len;

	stalls->pairing->anchor(stalls->pairing, anchor);
	timeline_add(stalls->anchors, anchor);
	if (stalls->anchors->len > known)
		stalls->options.next->anchor(stalls->options.next, anchor);
}

static void give_tables(struct stalls *stalls, uint64_t now_ns)
{
	int64_t start_us = g_get_monotonic_time();
	g_autoptr(Profile) profile = builder_snapshot(stalls->builder);

	stalls->options.tables(stalls->options.data, profile);
	uint64_t took_ns = (g_get_monotonic_time() - start_us) * NS_PER_US;

	stalls->next_tables_ns = now_ns + MAX(NS_PER_S / 2, took_ns * TABLES_DUTY);
}

static void on_progress(struct sink *sink, const struct progress *progress)
{
	struct stalls *stalls = (struct stalls *)sink;

	stalls->pairing->progress(stalls->pairing, progress);
	if (progress->final)
		builder_finish(stalls->builder);
	if (progress->final || progress->time_ns >= stalls->next_tables_ns)
		give_tables(stalls, progress->time_ns);
	stalls->options.next->progress(stalls->options.next, progress);
}

struct stalls *stalls_create(const struct stall_options *options)
{
	struct stalls *stalls = g_new(struct stalls, 1);

	*stalls = (struct stalls){
		.sink = { on_begin, on_region, on_thread, on_events, on_note, on_anchor,
			  on_progress },
		.options = *options,
		.builder = builder_create(
			&(struct builder_options){ .observe = observe, .observer_data = stalls }),
		.watches = g_array_new(FALSE, TRUE, sizeof(struct watch)),
		.anchors = g_array_new(FALSE, FALSE, sizeof(struct anchor)),
		.current = memory_create(),
		.others = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, memory_destroy),
		.reteller.sink = options->next,
	};
	stalls->pairing = builder_sink(stalls->builder);
	return stalls;
}

struct sink *stalls_sink(struct stalls *stalls)
{
	return &stalls->sink;
}

void stalls_destroy(struct stalls *stalls)
{
	if (!stalls)
		return;
	builder_destroy(stalls->builder);
	g_array_unref(stalls->watches);
	g_array_unref(stalls->anchors);
	memory_destroy(stalls->current);
	g_hash_table_unref(stalls->others);
	g_free(stalls);
}
