#include "analysis/state.h"
#include "analysis/timeline.h"

static void forget_in(struct builder *builder, struct track *track, enum cpu_state state,
		      uint64_t until_ns, void *event)
{
	(void)state;
	(void)until_ns;
	pair_forget(builder, track, event);
}

static void apply_threadless(struct builder *builder, const struct event *event)
{
	struct region_state *region = region_state(builder, event->region);

	if (event->kind == EVENT_FORGET)
		tracks_each(builder, forget_in, (void *)event);
	else if (region && (event->kind == EVENT_PAUSE || event->kind == EVENT_WATCH))
		sampler_switch(&region->sampler, event->kind == EVENT_PAUSE,
			       (struct moment){ event->time_ns, event->value }, builder->floor_ns,
			       builder->options.to_ns);
	else if (region && event->kind == EVENT_WINDOW_LENGTH)
		sampler_correct(&region->sampler, event->value, event->flags);
}

static void apply_span(struct builder *builder, struct task *task, const struct event *event)
{
	struct region_state *region = region_state(builder, event->region);
	bool begins = event->kind == EVENT_SPAN_BEGIN;

	if (!region && (begins || event->flags & SPAN_KEYED || event->region != NO_REGION))
		return;
	if (event->flags & SPAN_KEYED)
		(begins ? tracks_keyed_begin : tracks_keyed_end)(builder, task, event);
	else if (begins)
		pair_span_begin(builder, task, task->track, event);
	else if (!pair_span_end(builder, task->track, event->region) && region)
		region->unmatched += task->wanted && in_window(builder, event->time_ns);
}

static void apply_rare(struct builder *builder, struct task *task, const struct event *event)
{
	switch (event->kind) {
	case EVENT_UNWIND:
		pair_unwind(builder, task->track, event->frame);
		break;
	case EVENT_SWITCH:
		tracks_switch(builder, task, event);
		break;
	case EVENT_LEND:
	case EVENT_RESTORE:
		tracks_move(builder, task, event);
		break;
	case EVENT_LOST:
		tracks_lose(builder, task, event->time_ns);
		break;
	case EVENT_THREAD_END:
		task_end(builder, event->thread, event->time_ns);
		break;
	case EVENT_SPAN_BEGIN:
	case EVENT_SPAN_END:
		apply_span(builder, task, event);
		break;
	case EVENT_COUNT:
	case EVENT_COUNTER:
	case EVENT_VALUE:
		if (region_state(builder, event->region))
			pair_count(builder, task, event);
		break;
	case EVENT_CPU:
		task->state = MIN(event->flags, CPU_BLOCKED);
		if (in_window(builder, event->time_ns - 1)) {
			task->track->stack.clock.user_ns += event->value;
			task->track->stack.clock.system_ns += event->frame;
		}
		break;
	default:
		break;
	}
}

static inline void apply(struct builder *builder, struct task *task, const struct event *event)
{
	if (G_UNLIKELY(event->kind == EVENT_STACK))
		tracks_name(builder, task, event->value, event->time_ns);
	struct track *track = task->track;

	if (G_UNLIKELY(track->kind == TRACK_NAMED) && track->runner != task) {
		/* The goroutine has moved on, so this thread's state is no longer its state. */
		if (event->kind == EVENT_CPU) {
			task->state = MIN(event->flags, CPU_BLOCKED);
			return;
		}
		advance(builder, &track->stack, event->time_ns, track_state(track));
		track->runner = task;
	}
	advance(builder, &track->stack, event->time_ns, task->state);
	if (event->kind != EVENT_ENTER || !(event->flags & ENTER_ALREADY))
		task->state = CPU_RUNNING;
	/* The cost is of the time that leads up to the event. */
	if (in_window(builder, event->time_ns - 1))
		track->stack.clock.cost_ns += event->cost_ns;
	if (event->kind == EVENT_ENTER && region_state(builder, event->region))
		pair_enter(builder, task, event);
	else if (event->kind == EVENT_RETURN || event->kind == EVENT_RESUME)
		pair_exit(builder, track, event);
	else
		apply_rare(builder, task, event);
}

static void on_events(struct sink *sink, const struct event *events, size_t count)
{
	struct builder *builder = (struct builder *)sink;
	const GPtrArray *tasks = builder->tasks;
	uint64_t latest_ns = builder->latest_ns;

	for (const struct event *event = events; count > 0; event++, count--) {
		latest_ns = MAX(latest_ns, event->time_ns);
		struct task *task = event->thread < tasks->len ? tasks->pdata[event->thread] : NULL;

		if (task)
			apply(builder, task, event);
		else if (event->thread == NO_THREAD)
			apply_threadless(builder, event);
	}
	builder->latest_ns = latest_ns;
}

static void on_begin(struct sink *sink, const struct run *run)
{
	struct profile *facts = ((struct builder *)sink)->facts;

	profile_set_run(facts, run);
	timeline_add(facts->anchors, &run->anchor);
}

static uint32_t family_of(struct builder *builder, uint32_t id, const struct region *region)
{
	if (region->kind != REGION_SPAN)
		return id;
	void *first = g_hash_table_lookup(builder->families, region->name);

	if (first)
		return GPOINTER_TO_UINT(first) - 1;
	g_hash_table_insert(builder->families, g_strdup(region->name), GUINT_TO_POINTER(id + 1));
	return id;
}

static void on_region(struct sink *sink, uint32_t id, const struct region *region)
{
	struct builder *builder = (struct builder *)sink;
	const struct builder_options *options = &builder->options;
	struct region_state *state = region_state(builder, id);

	if (!state) {
		if (id >= builder->regions->len)
			g_ptr_array_set_size(builder->regions, (int)id + 1);
		state = builder->regions->pdata[id] = g_new0(struct region_state, 1);
	}
	region_deinit(&state->region);
	region_copy(&state->region, region);
	if (!state->region.name)
		state->region.name = g_strdup("");
	if (options->rename)
		options->rename(options->filter_data, &state->region);
	state->observed =
		!options->is_observed || options->is_observed(options->filter_data, &state->region);
	state->family = family_of(builder, id, &state->region);
	state->inside = !builder->facts->run.scoped || region->scope ? FRAME_IN_SCOPE : 0;
	if (options->is_within ? options->is_within(options->filter_data, &state->region)
			       : !options->only)
		state->inside |= FRAME_WITHIN;
}

static void on_thread(struct sink *sink, uint32_t id, const struct thread_info *thread)
{
	task_define((struct builder *)sink, id, thread);
}

static void on_note(struct sink *sink, const struct note *note)
{
	profile_add_note(((struct builder *)sink)->facts, note);
}

static void on_anchor(struct sink *sink, const struct anchor *anchor)
{
	timeline_add(((struct builder *)sink)->facts->anchors, anchor);
}

static void on_progress(struct sink *sink, const struct progress *progress)
{
	((struct builder *)sink)->facts->progress = *progress;
}

static void region_state_destroy(void *data)
{
	struct region_state *state = data;

	if (state)
		region_deinit(&state->region);
	g_free(state);
}

struct builder *builder_create(const struct builder_options *options)
{
	struct builder *builder = g_new(struct builder, 1);

	*builder = (struct builder){
		.sink = { on_begin, on_region, on_thread, on_events, on_note, on_anchor,
			  on_progress },
		.ledger = { g_new0(struct tally, 1), g_new0(struct path, 1), true },
		.tally_count = 1,
		.tally_capacity = 1,
		.path_count = 1,
		.path_capacity = 1,
		.free_tallies = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
		.branches = tree_create_branches(),
		.regions = g_ptr_array_new_with_free_func(region_state_destroy),
		.tasks = g_ptr_array_new_with_free_func(task_destroy),
		.families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.spaces = g_hash_table_new_full(NULL, NULL, NULL, space_destroy),
		.folds = g_hash_table_new_full(NULL, NULL, NULL, task_destroy),
		.lifted = g_array_new(FALSE, FALSE, sizeof(struct frame)),
		.facts = profile_create(),
	};
	if (options)
		builder->options = *options;
	if (!builder->options.to_ns)
		builder->options.to_ns = UINT64_MAX;
	builder->floor_ns = builder->options.from_ns;
	return builder;
}

void builder_destroy(struct builder *builder)
{
	if (!builder)
		return;
	for (uint32_t i = 0; i < builder->tally_count; i++)
		tally_deinit(&builder->ledger.tallies[i]);
	g_free(builder->ledger.tallies);
	g_free(builder->ledger.paths);
	g_array_unref(builder->free_tallies);
	id_map_deinit(&builder->path_ids);
	g_array_unref(builder->branches);
	g_ptr_array_unref(builder->regions);
	g_ptr_array_unref(builder->tasks);
	g_hash_table_unref(builder->families);
	g_hash_table_unref(builder->spaces);
	g_hash_table_unref(builder->folds);
	g_queue_clear_full(&builder->ended, task_destroy);
	g_array_unref(builder->lifted);
	profile_destroy(builder->facts);
	g_free(builder);
}

struct sink *builder_sink(struct builder *builder)
{
	return &builder->sink;
}

const struct region *builder_region(const struct builder *builder, uint32_t id)
{
	return region_state(builder, id) ? &region_state(builder, id)->region : NULL;
}

struct visitor {
	open_call_fn *visit;
	void *data;
};

static void visit_calls(struct builder *builder, struct track *track, enum cpu_state state,
			uint64_t until_ns, void *data)
{
	const struct visitor *visitor = data;

	(void)builder;
	(void)state;
	for (uint32_t i = 0; until_ns == UINT64_MAX && i < track->stack.depth; i++) {
		const struct frame *frame = &track->stack.frames[i];

		if (!(frame->flags & FRAME_FORGOTTEN))
			visitor->visit(visitor->data, frame->region, frame->begin_ns,
				       frame->flags & FRAME_SPAN ? 0 : frame->token);
	}
}

static void each_open_call(void *builder, open_call_fn *visit, void *data)
{
	tracks_each(builder, visit_calls, &(struct visitor){ visit, data });
}

struct open_calls builder_open_calls(struct builder *builder)
{
	return (struct open_calls){ each_open_call, builder };
}

static void restart_track(struct builder *builder, struct track *track, enum cpu_state state,
			  uint64_t until_ns, void *unused)
{
	(void)until_ns;
	(void)unused;
	advance_clock(builder, &track->stack, builder->floor_ns, state);
	stack_restart(&track->stack);
}

void builder_reset(struct builder *builder)
{
	struct moment now = { builder_now(builder), builder->facts->progress.stolen_ns };

	builder->floor_ns = CLAMP(now.time_ns, builder->floor_ns, builder->options.to_ns);
	builder->facts->limits &= LIMIT_NOTES;
	tracks_each(builder, restart_track, NULL);
	tasks_drop_ended(builder);
	for (uint32_t i = 0; i < builder->tally_count; i++)
		tally_deinit(&builder->ledger.tallies[i]);
	for (uint32_t i = 0; i < builder->path_count; i++)
		path_empty(&builder->ledger.paths[i]);
	for (uint32_t id = 0; id < builder->regions->len; id++) {
		struct region_state *region = region_state(builder, id);

		if (region) {
			sampler_restart(&region->sampler, now);
			region->unmatched = 0;
		}
	}
}

static void finish_track(struct builder *builder, struct track *track, enum cpu_state state,
			 uint64_t until_ns, void *unused)
{
	(void)unused;
	advance(builder, &track->stack, MIN(until_ns, builder_now(builder)), state);
	pair_close(builder, &builder->ledger, track, ENDED_OPEN);
}

void builder_finish(struct builder *builder)
{
	tracks_each(builder, finish_track, NULL);
}
