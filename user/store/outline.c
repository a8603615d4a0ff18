/*
 * Calls cancel on the stack that they are on, so this follows which stack each thread runs, as the
 * builder will. The changes of stack are then dropped, and each event that is kept gets an
 * EVENT_STACK before it if it needs one.
 */
#include "store/outline.h"

#include "store/format.h"
#include "store/stacks.h"

/* An outline is worth its room if it is this many times shorter than the events. */
#define LEAST_SAVING 6

static guint hash_goroutine(const void *key)
{
	return (guint)(((const struct stack *)key)->name * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean is_same_goroutine(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return a->name == b->name && a->pid == b->pid;
}

static struct stack *find_goroutine(struct outline *outline, int32_t pid, uint64_t name)
{
	struct stack *stack = g_hash_table_lookup(outline->goroutines,
						  &(struct stack){ .pid = pid, .name = name });

	if (stack)
		return stack;
	stack = stack_create();
	stack->goroutine = true;
	stack->pid = pid;
	stack->name = name;
	if (outline->forgetful)
		trail_forget(&stack->trail);
	g_hash_table_add(outline->goroutines, stack);
	return stack;
}

static void run_goroutine(struct outline *outline, uint32_t thread, uint64_t name)
{
	struct runner *runner = &outline->runners[thread];
	struct stack *old = runner->stack;

	if (old->goroutine) {
		release(outline, old);
		if (old->users && runner->order > old->visit.order)
			old->visit = last_visit(outline, thread);
	}
	runner->stack = name ? find_goroutine(outline, runner->process->pid, name) : runner->own;
	runner->stack->users += name != 0;
	touch(outline, runner->stack);
}

static void process_destroy(void *data)
{
	struct process *process = data;

	g_clear_pointer(&process->parked, g_tree_destroy);
	g_free(process);
}

void outline_define_thread(struct outline *outline, uint32_t thread, int32_t pid)
{
	if (thread >= outline->runner_count) {
		size_t count = MAX((size_t)thread + 1, (size_t)outline->runner_count * 2);

		outline->runners = g_renew(struct runner, outline->runners, count);
		while (outline->runner_count < count)
			outline->runners[outline->runner_count++] = (struct runner){ 0 };
	}
	struct runner *runner = &outline->runners[thread];
	struct process *process = g_hash_table_lookup(outline->processes, GINT_TO_POINTER(pid));

	if (runner->own)
		return;
	if (!process) {
		process = g_new(struct process, 1);
		*process = (struct process){ .pid = pid, .parked = fibers_create() };
		g_hash_table_insert(outline->processes, GINT_TO_POINTER(pid), process);
	}
	process->threads++;
	runner->process = process;
	runner->stack = runner->own = stack_create();
	runner->own->users = 1;
}

static void end_thread(struct outline *outline, const struct event *event)
{
	struct runner *runner = &outline->runners[event->thread];
	struct process *process = runner->process;

	fibers_restore(outline);
	keep(outline, *event, runner->stack->name);
	run_goroutine(outline, event->thread, 0);
	release(outline, runner->own);
	if (!--process->threads && process->parked && !g_tree_nnodes(process->parked))
		g_hash_table_remove(outline->processes, GINT_TO_POINTER(process->pid));
	*runner = (struct runner){ .told = runner->told };
}

static inline void note_event(struct outline *outline, struct runner *runner,
			      const struct event *event)
{
	runner->time_ns = event->time_ns;
	runner->order = ++outline->order;
}

static inline __attribute__((always_inline)) void
add_to_stack(struct outline *outline, struct runner *runner, const struct event *event)
{
	note_event(outline, runner, event);
	touch(outline, runner->stack);
	trail_add(&runner->stack->trail, event, ++outline->order, runner->stack->name);
}

static void note_state(struct runner *runner, uint8_t state, uint64_t time_ns)
{
	runner->state = state;
	runner->state_ns = time_ns;
	runner->state_changed = true;
}

static void add_rare(struct outline *outline, struct runner *runner, const struct event *event)
{
	enum event_kind kind = event->kind;

	if (kind == EVENT_CPU) {
		note_state(runner, event->flags, event->time_ns);
		return;
	}
	if (runner->state != CPU_RUNNING && !(kind == EVENT_ENTER && event->flags & ENTER_ALREADY))
		note_state(runner, CPU_RUNNING, event->time_ns);
	if (kind == EVENT_STACK || kind == EVENT_SWITCH)
		run_goroutine(outline, event->thread, kind == EVENT_STACK ? event->value : 0);
	note_event(outline, runner, event);
	if (kind == EVENT_LOST)
		fibers_drop(outline, runner->process);
	if (kind == EVENT_SWITCH)
		fibers_switch(outline, event);
	else if (kind == EVENT_THREAD_END)
		end_thread(outline, event);
	else if (kind == EVENT_LOST || ((kind == EVENT_SPAN_BEGIN || kind == EVENT_SPAN_END) &&
					event->flags & SPAN_KEYED))
		keep(outline, *event, runner->stack->name);
	else
		add_to_stack(outline, runner, event);
}

void outline_add(struct outline *outline, const struct event *events, size_t count)
{
	outline->events += count;
	for (const struct event *event = events; count > 0; event++, count--) {
		struct runner *runner = event->thread < outline->runner_count
						? &outline->runners[event->thread]
						: NULL;

		if (G_UNLIKELY(!runner || !runner->own || event->kind == EVENT_DEFINE_THREAD)) {
			keep(outline, *event, ANY_STACK);
			continue;
		}
		if (G_LIKELY(event->kind <= EVENT_RESUME && runner->state == CPU_RUNNING))
			add_to_stack(outline, runner, event);
		else
			add_rare(outline, runner, event);
	}
}

/* Leaves each thread on its stack and in its state, whichever of its events are left out. */
static void keep_runners(struct outline *outline)
{
	fibers_restore(outline);
	for (uint32_t thread = 0; thread < outline->runner_count; thread++) {
		struct runner *runner = &outline->runners[thread];

		if (runner->order) {
			struct kept visit = last_visit(outline, thread);

			g_array_append_val(outline->kept, visit);
		}
		if (runner->state_changed || (runner->order && runner->state != CPU_RUNNING)) {
			struct event event = event_of(outline, thread, EVENT_CPU);

			event.time_ns = MAX(event.time_ns, runner->state_ns);
			event.flags = runner->state;
			keep(outline, event, ANY_STACK);
		}
		runner->order = 0;
		runner->state_changed = false;
	}
}

static void collect_stacks(struct outline *outline)
{
	outline->forgetful |= g_hash_table_size(outline->goroutines) > MAX_FOLLOWED_STACKS;
	for (size_t i = 0; i < outline->touched->len; i++) {
		struct stack *stack = outline->touched->pdata[i];
		struct trail *trail = &stack->trail;
		bool plain = outline->forgetful || (trail->floor == NO_FLOOR && !trail->has_spans);

		g_array_append_vals(outline->kept, trail->kept, trail->count);
		if (stack->users && stack->visit.order)
			g_array_append_val(outline->kept, stack->visit);
		g_clear_pointer(&trail->kept, g_free);
		trail->count = trail->capacity = 0;
		stack->visit.order = 0;
		stack->touched = false;
		if (!stack->users && !stack->goroutine)
			g_free(stack);
		else if (!stack->users && plain)
			g_hash_table_remove(outline->goroutines, stack);
	}
	g_ptr_array_set_size(outline->touched, 0);
}

static int compare_kept(const void *left, const void *right)
{
	const struct kept *a = left, *b = right;

	return (a->order > b->order) - (a->order < b->order);
}

static void tell(struct outline *outline, const struct kept *kept, struct encoder *encoder)
{
	const struct event *event = &kept->event;
	struct runner *runner =
		event->thread < outline->runner_count ? &outline->runners[event->thread] : NULL;
	bool visit = event->kind == EVENT_STACK;

	if (runner && kept->stack != ANY_STACK &&
	    (kept->stack != runner->told || (visit && kept->stack))) {
		runner->told = kept->stack;
		encoder_add(encoder,
			    &(struct event){ .kind = EVENT_STACK,
					     .time_ns = event->time_ns,
					     .value = kept->stack,
					     .thread = event->thread,
					     .region = NO_REGION },
			    1);
	}
	if (!visit)
		encoder_add(encoder, event, 1);
	if (runner && event->kind == EVENT_THREAD_END)
		runner->told = 0;
}

bool outline_end_chunk(struct outline *outline, struct encoder *encoder)
{
	GArray *kept = outline->kept;

	keep_runners(outline);
	collect_stacks(outline);
	bool useful = kept->len < outline->events / LEAST_SAVING;

	if (useful)
		g_array_sort(kept, compare_kept);
	for (size_t i = 0; useful && i < kept->len; i++)
		tell(outline, &g_array_index(kept, struct kept, i), encoder);
	for (uint32_t thread = 0; thread < outline->runner_count; thread++) {
		struct runner *runner = &outline->runners[thread];

		runner->told = runner->stack ? runner->stack->name : 0;
	}
	g_array_set_size(kept, 0);
	outline->events = 0;
	return useful;
}

struct outline *outline_create(void)
{
	struct outline *outline = g_new(struct outline, 1);

	*outline = (struct outline){
		.kept = g_array_new(FALSE, FALSE, sizeof(struct kept)),
		.touched = g_ptr_array_new(),
		.lent = g_ptr_array_new(),
		.goroutines =
			g_hash_table_new_full(hash_goroutine, is_same_goroutine, g_free, NULL),
		.processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy),
	};
	return outline;
}

static void drop_process(void *pid, void *process, void *outline)
{
	(void)pid;
	fibers_drop(outline, process);
}

void outline_destroy(struct outline *outline)
{
	g_hash_table_foreach(outline->processes, drop_process, outline);
	for (uint32_t thread = 0; thread < outline->runner_count; thread++) {
		if (outline->runners[thread].own)
			release(outline, outline->runners[thread].own);
	}
	collect_stacks(outline);
	g_free(outline->runners);
	g_array_unref(outline->kept);
	g_ptr_array_unref(outline->touched);
	g_ptr_array_unref(outline->lent);
	g_hash_table_unref(outline->goroutines);
	g_hash_table_unref(outline->processes);
	g_free(outline);
}
