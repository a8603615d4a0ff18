#include "capture/decode.h"

#include "capture/cascade.h"
#include "capture/demand.h"
#include "capture/images.h"
#include "capture/outlet.h"
#include "capture/running.h"
#include "capture/schedule.h"
#include "capture/stacks.h"
#include "capture/targets.h"
#include "capture/threads.h"
#include "capture/tiers.h"

static void charge(struct capture *capture, struct thread *thread, struct site *site)
{
	struct site_live *live = site->live;

	thread_charge(capture, thread, site->price_ns, live->steady);
	if (++live->hits == live->review_at)
		g_ptr_array_add(capture->to_review, site);
	if (!live->steady) {
		live->window_ns += site->price_ns;
		capture->stray_ns += live->holders->len ? 0 : site->price_ns;
		return;
	}
	if (!thread->pressed)
		return;
	if (!live->blame_ns)
		g_ptr_array_add(capture->blamed, site);
	live->blame_ns += site->price_ns;
}

static void expect_repeat(struct thread *thread, const struct site *entry)
{
	for (unsigned i = 0; i < thread->repeat_count; i++)
		if (thread->repeats[i] == entry)
			return;
	if (thread->repeat_count == G_N_ELEMENTS(thread->repeats))
		thread->repeat_count = 0;
	thread->repeats[thread->repeat_count++] = entry;
}

static bool take_repeat(struct thread *thread, const struct site *site)
{
	for (unsigned i = 0; i < thread->repeat_count; i++) {
		if (thread->repeats[i] == (site->stands_for ? site->stands_for : site)) {
			thread->repeats[i] = thread->repeats[--thread->repeat_count];
			return true;
		}
	}
	return false;
}

static void begin_call(const struct firing *firing, enum event_kind kind)
{
	struct capture *capture = firing->capture;
	struct unit *unit = firing->role->unit;
	struct unit_live *live = unit->live;
	const struct record *record = firing->record;
	struct event event = { .kind = kind, .frame = firing->frame, .region = live->region };

	live->calls++;
	if (capture->logs_calls)
		cascade_note(capture->cascade, firing->thread, unit);
	if (live->departures)
		demand_call_begins(capture, unit);
	if (kind == EVENT_ENTER)
		tiers_route_call(capture, firing->thread->process, unit,
				 record->kind == RECORD_HIT ? NULL : (const void *)record, &event);
	if (!capture->outlet.started) {
		running_note(capture, firing->thread, unit, event);
		return;
	}
	if (unit->tap)
		event.region = taps_deliver(firing);
	else if (event.region == NO_REGION)
		event.region = outlet_region(capture, unit, NULL);
	event.flags |=
		(unit->tail_calls ? 0 : ENTER_NO_TAIL) | (firing->thread->astray ? ENTER_BLIND : 0);
	if (event.region != NO_REGION)
		outlet_event(capture, firing->thread, event);
}

static void end_call(const struct firing *firing, enum event_kind kind, uint64_t token)
{
	const struct unit *owner = firing->role->unit;

	if (!firing->capture->outlet.started)
		running_note(firing->capture, firing->thread, NULL,
			     (struct event){ .frame = firing->frame });
	outlet_event(firing->capture, firing->thread,
		     (struct event){ .kind = kind,
				     .frame = firing->frame,
				     .value = token,
				     .region = owner ? owner->live->region : NO_REGION });
}

static void fire_tap(const struct firing *firing)
{
	enum unit_state state = firing->role->unit->live->state;

	if (firing->capture->outlet.started &&
	    (state == UNIT_WATCHED || (firing->role->tap->closes && state != UNIT_OFF)))
		taps_deliver(firing);
}

/* `fresh` is false if the hit cannot begin a call. */
static void fire(const struct firing *firing, const struct site *site, bool fresh)
{
	const struct role *role = firing->role;

	switch (role->kind) {
	case ROLE_ENTER:
	case ROLE_COUNT:
		if (fresh && role->unit->live->state == UNIT_WATCHED)
			begin_call(firing, role->kind == ROLE_ENTER ? EVENT_ENTER : EVENT_COUNT);
		break;
	case ROLE_RETURN:
		end_call(firing, EVENT_RETURN, 0);
		break;
	case ROLE_DEPART:
		/* No call has this site as its token, so those of the frame are unmeasured. */
		if (!demand_call_departs(firing->capture, role->unit, firing->record->time))
			end_call(firing, EVENT_RESUME, site->id);
		break;
	case ROLE_RESUME:
		end_call(firing, EVENT_RESUME, site->token);
		break;
	case ROLE_TAP_POINT:
	case ROLE_TAP_ENTRY:
	case ROLE_TAP_RETURN:
		if (fresh || role->kind == ROLE_TAP_RETURN)
			fire_tap(firing);
		break;
	case ROLE_REPEAT:
		expect_repeat(firing->thread, role->entry);
		break;
	case ROLE_LEAVE:
		firing->thread->leaving = firing->frame;
		break;
	case ROLE_LOADER:
		firing->thread->process->loader_hits++;
		targets_note_mappings(firing->thread->process, firing->record->time);
		break;
	default:
		stacks_arrive(firing->capture, firing->thread, role->kind, firing->frame);
		break;
	}
}

/* While a site is relinked both links fire, the newer first. */
static bool is_echo(struct thread *thread, const struct record *record)
{
	bool echo = thread->last_site == record->site &&
		    (int16_t)(thread->last_generation - record->generation) > 0;

	thread->last_site = record->site;
	thread->last_generation = record->generation;
	return echo;
}

static void decode_hit(struct capture *capture, const struct record *record)
{
	struct thread *thread = record->site ? thread_find(capture, record) : NULL;

	if (!thread)
		return;
	struct site *site = capture->plan.sites->pdata[record->site];
	const struct image *image = image_of(thread->process, site->module);
	struct firing firing = { .capture = capture, .thread = thread, .record = record };
	/* The stamp is taken about half way through the trap, and before any single step. */
	uint32_t before_stamp = capture->plan.options.prices.emulated_ns / 2;
	uint64_t shift;

	thread_check_losses(capture, thread, record);
	if (is_echo(thread, record))
		return;
	charge(capture, thread, site);
	thread->last_time = MAX(thread->last_time, record->time);
	thread->owed_ns += before_stamp;
	if (stacks_locate(capture, thread, site, record, &shift)) {
		bool fresh = !(thread->repeat_count && take_repeat(thread, site)) && image &&
			     image->armed_at <= record->time && !thread->process->executed;

		/* A role can add another to this very site, which moves the array. */
		for (unsigned i = 0; i < site->role_count; i++) {
			const struct role role = site->roles[i];
			unsigned count = site->role_count;

			if (!code_condition_holds(role.condition, record->flags))
				continue;
			firing.role = &role;
			firing.frame = (role.frame.from_bp ? record->bp : record->sp) + shift +
				       (uint64_t)(int64_t)role.frame.offset;
			fire(&firing, site, fresh);
			i += site->role_count - count;
		}
	}
	thread->owed_ns += site->price_ns - before_stamp;
}

void decode_record(void *data, const struct record *record)
{
	struct capture *capture = data;

	switch (record->kind) {
	case RECORD_HIT:
	case RECORD_WINDOW:
	case RECORD_FETCH:
		decode_hit(capture, record);
		break;
	case RECORD_SCHEDULE:
		schedule_decode(capture, (const struct schedule_record *)record);
		break;
	case RECORD_EXIT:
	case RECORD_RENAME:
		threads_note(capture, (const struct name_record *)record);
		targets_note(capture, record);
		break;
	default:
		targets_note(capture, record);
		break;
	}
}
