/* Shows frames to the observer as calls. */
#include "analysis/state.h"

static void describe(struct call *call, const struct builder *builder, const struct frame *frame)
{
	const struct task *task = frame->thread;

	call->thread = &task->info;
	call->region = &region_state(builder, frame->region)->region;
	call->region_id = frame->region;
	call->depth = frame->level;
	call->begin_ns = frame->begin_ns;
	call->already = frame->flags & FRAME_ALREADY;
	call->blind = frame->flags & FRAME_BLIND;
	call->frame = frame;
	call->builder = builder;
}

bool call_step_out(struct call *call)
{
	if (!call->depth)
		return false;
	const struct frame *frame = call->frame;

	while (!is_observed(call->builder, --frame))
		;
	describe(call, call->builder, frame);
	call->exclusive_ns = call->exclusive_cost_ns = 0;
	call->ending = ENDED_OPEN;
	return true;
}

void observer_tell(const struct builder *builder, const struct track *track,
		   const struct frame *frame, enum ending ending, struct own_time exclusive)
{
	struct call call = {
		.stack_id = track->kind == TRACK_KEYED ? 0 : track->id,
		.end_ns = track->stack.now_ns,
		.exclusive_ns = exclusive.wall_ns,
		.exclusive_cost_ns = exclusive.cost_ns,
		.ending = ending,
	};

	if (frame->tally == DISCARD || frame->begin_ns >= builder->options.to_ns ||
	    call.end_ns < builder->options.from_ns || !is_observed(builder, frame))
		return;
	describe(&call, builder, frame);
	builder->options.observe(builder->options.observer_data, &call);
}
