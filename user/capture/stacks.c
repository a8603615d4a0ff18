#include "capture/stacks.h"

#include "capture/outlet.h"

/* No stack grows or shrinks this much between two probes. */
#define FAR (256ULL << 20)
/* Go moves its stacks, so its frames are counted down from here. */
#define GO_STACK_BASE (ORDINARY_STACK + (1ULL << 40))

static bool is_near(uint64_t a, uint64_t b)
{
	return a - b + FAR < 2 * FAR;
}

static void switch_stacks(struct capture *capture, struct thread *thread, uint64_t from,
			  uint64_t to)
{
	outlet_event(
		capture, thread,
		(struct event){
			.kind = EVENT_SWITCH, .region = NO_REGION, .frame = to, .value = from });
}

/* Resumes the area of memory where the thread last left it, so that its calls there can end. */
static void switch_unexplained(struct capture *capture, struct thread *thread, uint64_t sp)
{
	size_t slot = 0;

	while (slot + 1 < G_N_ELEMENTS(thread->areas) && thread->areas[slot] &&
	       !is_near(thread->areas[slot], sp))
		slot++;
	switch_stacks(capture, thread, thread->last_sp,
		      is_near(thread->areas[slot], sp) ? thread->areas[slot] : sp);
	thread->areas[slot] = thread->last_sp;
	thread->astray = true;
	if (capture->outlet.started && !capture->outlet.noted_astray) {
		capture->outlet.noted_astray = true;
		outlet_advise(capture,
			      "A thread changed stacks in a way that was not seen. Calls that "
			      "this hid the end of are unmeasured, and may nest wrongly.");
	}
}

static bool explains_stack(const struct site *site)
{
	for (unsigned i = 0; i < site->role_count; i++)
		if (site->roles[i].kind == ROLE_SWITCH || site->roles[i].kind == ROLE_LONG_JUMP)
			return true;
	return false;
}

static void run_goroutine(struct capture *capture, struct thread *thread, uint64_t goroutine)
{
	if (thread->goroutine == goroutine || !capture->outlet.started)
		return;
	thread->goroutine = goroutine;
	outlet_event(
		capture, thread,
		(struct event){ .kind = EVENT_STACK, .region = NO_REGION, .value = goroutine });
}

bool stacks_locate(struct capture *capture, struct thread *thread, const struct site *site,
		   const struct record *record, uint64_t *shift)
{
	if (site->go) {
		const struct fetch_record *fetched = (const struct fetch_record *)record;

		if (!(fetched->valid >> GO_STACK_TOP & 1))
			return false;
		run_goroutine(capture, thread, fetched->values[GO_GOROUTINE]);
		*shift = GO_STACK_BASE - fetched->values[GO_STACK_TOP];
		return true;
	}
	run_goroutine(capture, thread, 0);
	*shift = record->on_signal_stack ? 0 : ORDINARY_STACK;
	if (record->on_signal_stack)
		return true;
	uint64_t sp = record->sp + ORDINARY_STACK;

	if (!is_near(sp, thread->last_sp) && thread->last_sp) {
		if (explains_stack(site))
			return true;
		switch_unexplained(capture, thread, sp);
	}
	thread->last_sp = sp;
	return true;
}

void stacks_arrive(struct capture *capture, struct thread *thread, enum role_kind kind,
		   uint64_t frame)
{
	uint64_t from = thread->leaving ? thread->leaving : thread->last_sp;
	bool from_handler = from < ORDINARY_STACK;

	thread->leaving = 0;
	/* A long jump that goes down, or far, is how some libraries switch fibers. */
	if (kind == ROLE_LONG_JUMP && !from_handler && (frame < from || !is_near(frame, from)))
		thread->process->jumps_switch = true;
	if (kind == ROLE_UNWIND ||
	    (kind == ROLE_LONG_JUMP && (from_handler || !thread->process->jumps_switch)))
		outlet_event(capture, thread,
			     (struct event){
				     .kind = EVENT_UNWIND, .region = NO_REGION, .frame = frame });
	else
		switch_stacks(capture, thread, from, frame);
	if (frame >= ORDINARY_STACK && !thread->goroutine)
		thread->last_sp = frame;
}
