#include "script.h"

#include "export/json.h"

#define STACKS 6
#define STACK_SIZE 0x100000
#define FRAME_SIZE 0x40

void script_begin(struct sink *sink)
{
	static const enum region_kind kinds[SCRIPT_REGIONS] = {
		[SCRIPT_SPAN] = REGION_SPAN,
		[SCRIPT_OTHER_SPAN] = REGION_SPAN,
		[SCRIPT_COUNTER] = REGION_COUNTER,
		[SCRIPT_VALUE] = REGION_VALUE,
	};

	sink->begin(sink, &(struct run){ .anchor = { .unix_ns = 1685536022000000000 },
					 .host = "host",
					 .target = "script",
					 .cpu_time = true });
	for (uint32_t id = 0; id < SCRIPT_REGIONS; id++) {
		g_autofree char *name = g_strdup_printf("r%u", id);

		sink->region(sink, id,
			     &(struct region){ .name = name,
					       .kind = kinds[id],
					       .counted_only = id == SCRIPT_LEAF });
	}
	for (uint32_t id = 0; id < SCRIPT_THREADS; id++)
		sink->thread(sink, id, &(struct thread_info){ 100, 100 + id, "worker", "script" });
}

void script_end(struct sink *sink, uint64_t time_ns)
{
	sink->progress(sink, &(struct progress){ .time_ns = time_ns, .final = true });
}

void script_play(struct sink *sink, const GArray *events, size_t batch)
{
	const struct event *all = (const struct event *)events->data;

	script_begin(sink);
	for (size_t done = 0; done < events->len; done += batch) {
		sink->events(sink, all + done, MIN(batch, events->len - done));
		sink->progress(sink, &(struct progress){ .time_ns = all[done].time_ns });
	}
	script_end(sink, all[events->len - 1].time_ns + 1);
}

struct simulation {
	struct random_run run;
	enum random_style style;
	GRand *random;
	uint64_t now_ns;
	uint32_t thread;
	size_t stack_of[SCRIPT_THREADS];
	struct simulated_stack {
		int top;
		uint64_t position; /* of the running function's frame */
	} stacks[STACKS];
	GArray *frames; /* of each call */
};

static uint32_t pick(struct simulation *simulation, int32_t count)
{
	return g_rand_int_range(simulation->random, 0, count);
}

static struct simulated_stack *running(struct simulation *simulation)
{
	return &simulation->stacks[simulation->stack_of[simulation->thread]];
}

static struct true_call *call_at(const struct simulation *simulation, int index)
{
	return &g_array_index(simulation->run.calls, struct true_call, index);
}

static void emit(struct simulation *simulation, struct event event)
{
	simulation->now_ns += 1000 + pick(simulation, 1 << pick(simulation, 24));
	event.time_ns = simulation->now_ns;
	event.thread = simulation->thread;
	event.cost_ns = 300 * pick(simulation, 8);
	g_array_append_val(simulation->run.events, event);
	g_array_append_val(simulation->run.stacks, simulation->stack_of[simulation->thread]);
}

static void enter(struct simulation *simulation, bool tail, uint8_t flags)
{
	struct simulated_stack *stack = running(simulation);
	uint32_t region = pick(simulation, SCRIPT_FUNCTIONS);

	stack->position -= tail ? 0 : FRAME_SIZE;
	emit(simulation, (struct event){ .kind = EVENT_ENTER,
					 .region = region,
					 .frame = stack->position,
					 .value = flags ? 0 : 1 + region,
					 .flags = flags });
	struct true_call call = {
		.region = region,
		.thread = simulation->thread,
		.parent = stack->top,
		.begin_ns = simulation->now_ns,
		.stack = simulation->stack_of[simulation->thread],
		.begin_event = simulation->run.events->len - 1,
		.end_event = SIZE_MAX,
		.ending = ENDED_OPEN,
	};

	stack->top = (int)simulation->run.calls->len;
	g_array_append_val(simulation->run.calls, call);
	g_array_append_val(simulation->frames, stack->position);
}

/* The running function's frame goes, with the tail callers in it. */
static void leave_frame(struct simulation *simulation, enum ending ending)
{
	struct simulated_stack *stack = running(simulation);

	while (stack->top >= 0 &&
	       g_array_index(simulation->frames, uint64_t, stack->top) == stack->position) {
		struct true_call *call = call_at(simulation, stack->top);

		call->ending = ending;
		call->end_ns = simulation->now_ns;
		call->end_event = simulation->run.events->len - 1;
		stack->top = call->parent;
	}
	stack->position += FRAME_SIZE;
}

static void leave(struct simulation *simulation)
{
	struct simulated_stack *stack = running(simulation);
	uint32_t region = call_at(simulation, stack->top)->region;

	if (pick(simulation, 2))
		emit(simulation, (struct event){ .kind = EVENT_RETURN,
						 .region = region,
						 .frame = stack->position });
	else
		emit(simulation, (struct event){ .kind = EVENT_RESUME,
						 .region = NO_REGION,
						 .frame = stack->position,
						 .value = 1 + region });
	leave_frame(simulation, ENDED_RETURNED);
}

static void unwind(struct simulation *simulation)
{
	uint32_t frames = 1 + pick(simulation, 3);
	uint64_t landing = running(simulation)->position + frames * FRAME_SIZE;

	emit(simulation, (struct event){ .kind = EVENT_UNWIND, .frame = landing });
	while (frames-- > 0 && running(simulation)->top >= 0)
		leave_frame(simulation, ENDED_UNWOUND);
}

/* A blind call makes two calls. It is seen to return, or its caller's return shows that it has. */
static void call_blindly(struct simulation *simulation, int depth)
{
	bool seen = pick(simulation, 2);

	enter(simulation, false, ENTER_BLIND);
	for (int i = 0; i < 2; i++) {
		enter(simulation, false, 0);
		if (depth && pick(simulation, 2))
			call_blindly(simulation, depth - 1);
		else
			leave(simulation);
	}
	if (seen) {
		emit(simulation,
		     (struct event){ .kind = EVENT_RETURN,
				     .region =
					     call_at(simulation, running(simulation)->top)->region,
				     .frame = running(simulation)->position });
	}
	leave_frame(simulation, seen ? ENDED_RETURNED : ENDED_UNMEASURED);
	leave(simulation);
}

static void switch_stack(struct simulation *simulation)
{
	size_t next = pick(simulation, STACKS);

	for (size_t i = 0; i < SCRIPT_THREADS; i++) {
		if (simulation->stack_of[i] == next)
			return;
	}
	if (simulation->style == RANDOM_FIBERS)
		emit(simulation, (struct event){ .kind = EVENT_SWITCH,
						 .value = running(simulation)->position - 16,
						 .frame = simulation->stacks[next].position - 8 });
	simulation->stack_of[simulation->thread] = next;
	if (simulation->style == RANDOM_GOROUTINES)
		emit(simulation, (struct event){ .kind = EVENT_STACK, .value = next + 1 });
}

static void step(struct simulation *simulation)
{
	uint32_t choice = pick(simulation, 100);

	if (running(simulation)->top < 0 || choice < 40)
		enter(simulation, false, 0);
	else if (choice < 45)
		enter(simulation, true, 0);
	else if (choice < 48)
		unwind(simulation);
	else if (choice < 51)
		call_blindly(simulation, 2);
	else if (choice < 54)
		emit(simulation, (struct event){ .kind = EVENT_CPU, .flags = pick(simulation, 3) });
	else if (choice < 58)
		simulation->thread = pick(simulation, SCRIPT_THREADS);
	else if (choice < 62 && simulation->style != RANDOM_PLAIN)
		switch_stack(simulation);
	else
		leave(simulation);
}

struct random_run random_run_create(uint32_t seed, size_t steps, enum random_style style)
{
	struct simulation simulation = {
		.run = { g_array_new(FALSE, FALSE, sizeof(struct event)),
			 g_array_new(FALSE, FALSE, sizeof(size_t)),
			 g_array_new(FALSE, FALSE, sizeof(struct true_call)) },
		.style = style,
		.random = g_rand_new_with_seed(seed),
		.frames = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
	};

	for (size_t i = 0; i < STACKS; i++)
		simulation.stacks[i] = (struct simulated_stack){ -1, (i + 1) * STACK_SIZE };
	for (uint32_t i = 0; i < SCRIPT_THREADS; i++) {
		simulation.stack_of[i] = simulation.thread = i;
		if (style == RANDOM_GOROUTINES)
			emit(&simulation, (struct event){ .kind = EVENT_STACK, .value = i + 1 });
	}
	while (steps-- > 0)
		step(&simulation);
	for (size_t i = 0; i < simulation.run.calls->len; i++) {
		if (call_at(&simulation, (int)i)->ending == ENDED_OPEN)
			call_at(&simulation, (int)i)->end_ns = simulation.now_ns + 1;
	}
	g_rand_free(simulation.random);
	g_array_unref(simulation.frames);
	return simulation.run;
}

void random_run_deinit(struct random_run *run)
{
	g_array_unref(run->events);
	g_array_unref(run->stacks);
	g_array_unref(run->calls);
}

const struct row *find_row(const GArray *rows, const char *name)
{
	for (size_t i = 0; i < rows->len; i++) {
		if (g_str_equal(row_at(rows, i)->region->name, name))
			return row_at(rows, i);
	}
	return NULL;
}

char *summary_of(const struct profile *profile)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	json_write_summary(out, profile, false);
	fclose(out);
	return text;
}
