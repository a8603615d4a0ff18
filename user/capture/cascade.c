#include "capture/cascade.h"

#include <math.h>

#include "capture/outlet.h"
#include "capture/units.h"
#include "capture/work.h"
#include "model/units.h"

/*
 * The loads up to which a stage is timed: with several units, and with one that cannot be left out.
 * A server with time to spare absorbs the cost, which subtraction then wrongly takes from its work.
 */
#define LIGHT_LOAD 0.35
#define LONE_LOAD 1.5
#define LONE_SHARE 0.6
/* Past the first of these subtraction is a guess, and it is not trusted to show the second. */
#define GUESSED_LOAD 3
#define GREATEST_LOAD 25
/* The light stage lasts until it has cost this much, within these lengths. */
#define LIGHT_COST_NS 900000.0
#define SHORTEST_NS (3 * NS_PER_MS)
#define LONGEST_NS (60 * NS_PER_MS)
#define LOOK_NS 250000
#define MAX_LOGGED 32768
#define STAYED UINT32_MAX
/* A rate from fewer calls would be mostly chance. */
#define LEAST_CALLS 16
#define ENOUGH_BEATS 5
#define MEMORY 0.6

struct length {
	double net_ns;
	enum window_clock clock;
};

struct member {
	struct unit *unit;
	uint64_t first_call, calls, calls_before;
	double cost_ns, cost_before_ns; /* so far, and before this stage */
	struct work_reading stretch;	/* until it left */
	bool cut_short;			/* in a burst */
};

/* Times are on the clock of work.h, except for the two that end in `at`. */
struct cascade {
	GArray *members;
	GArray *log;
	guint stage_place; /* in the log */
	uint64_t opened_at, stage_at;
	uint64_t stray_ns; /* the capture's, at that moment */
	struct work_reading opening, stage, look;
	double earlier_net_ns; /* of the stages before this one */
	bool light, bursting;
};

struct cascade *cascade_create(void)
{
	struct cascade *cascade = g_new0(struct cascade, 1);

	cascade->members = g_array_new(FALSE, FALSE, sizeof(struct member));
	cascade->log = g_array_new(FALSE, FALSE, sizeof(struct logged_call));
	return cascade;
}

void cascade_destroy(struct cascade *cascade)
{
	g_array_unref(cascade->members);
	g_array_unref(cascade->log);
	g_free(cascade);
}

static struct member *member_at(const struct cascade *cascade, guint index)
{
	return &g_array_index(cascade->members, struct member, index);
}

static double stage_cost(const struct member *member)
{
	return member->cost_ns - member->cost_before_ns;
}

static bool is_present(const struct member *member)
{
	return member->unit->live->pace.until == STAYED;
}

static struct work_reading work_since(struct capture *capture, struct work_reading before)
{
	struct work_reading now = work_read(capture);

	return (struct work_reading){ now.net_ns - before.net_ns, now.cost_ns - before.cost_ns };
}

static double safe_net_ns(struct work_reading stretch)
{
	return MAX(load_net_ns(stretch.net_ns + stretch.cost_ns, stretch.cost_ns), 1);
}

static void update_members(struct cascade *cascade)
{
	for (guint i = 0; i < cascade->members->len; i++) {
		struct member *member = member_at(cascade, i);

		if (!is_present(member))
			continue;
		member->cost_ns = sites_window_cost(member->unit->live->held);
		member->calls = member->unit->live->calls - member->first_call;
	}
}

static void begin_stage(struct capture *capture)
{
	struct cascade *cascade = capture->cascade;

	update_members(cascade);
	for (guint i = 0; i < cascade->members->len; i++) {
		member_at(cascade, i)->calls_before = member_at(cascade, i)->calls;
		member_at(cascade, i)->cost_before_ns = member_at(cascade, i)->cost_ns;
	}
	cascade->stage = cascade->look = work_read(capture);
	cascade->stage_at = capture->position;
	cascade->stray_ns = capture->stray_ns;
	cascade->stage_place = cascade->log->len;
}

void cascade_begin(struct capture *capture, const GPtrArray *units)
{
	struct cascade *cascade = capture->cascade;

	for (guint i = 0; i < units->len; i++) {
		struct unit *unit = units->pdata[i];
		struct member member = { .unit = unit, .first_call = unit->live->calls };

		unit->live->pace = (struct pace){ .until = STAYED };
		g_array_append_val(cascade->members, member);
	}
	begin_stage(capture);
	cascade->opening = cascade->stage;
	cascade->opened_at = capture->position;
	cascade->earlier_net_ns = 0;
	cascade->light = false;
	capture->logs_calls = true;
}

void cascade_note(struct cascade *cascade, const struct thread *thread, struct unit *unit)
{
	struct logged_call call = { &unit->live->pace, thread->tid, cascade->log->len };

	if (unit->live->steady)
		*call.pace = (struct pace){ .until = STAYED };
	if (call.place < MAX_LOGGED)
		g_array_append_val(cascade->log, call);
}

static void leave(struct capture *capture, struct member *member)
{
	member->unit->live->pace.until = capture->cascade->log->len;
	member->stretch = work_since(capture, capture->cascade->opening);
	member->cut_short = capture->cascade->bursting;
	unit_pause(capture, member->unit);
}

/* The best pacer is called often, yet hardly slows the target. NULL if none is called. */
static struct member *find_keeper(const struct cascade *cascade, double net_ns)
{
	struct member *keeper = NULL;
	double best = 0;

	for (guint i = 0; i < cascade->members->len; i++) {
		struct member *member = member_at(cascade, i);
		const struct unit_live *live = member->unit->live;
		double load = live->observed_ns ? live->load : stage_cost(member) / MAX(net_ns, 1);
		double merit = (double)(member->calls - member->calls_before) /
			       (1 + pow(load / LIGHT_LOAD, 4));

		keeper = merit > best ? member : keeper;
		best = MAX(best, merit);
	}
	return keeper;
}

/* Units that have had their quota leave. Returns whether any did. */
static bool thin_out(struct capture *capture, const struct member *keeper)
{
	struct cascade *cascade = capture->cascade;
	double quota = MAX(UNIT_QUOTA_NS, LEAST_WINDOW_NS / cascade->members->len);
	bool any = false;

	/* A little more may let the keeper pace them. */
	if (keeper && keeper->calls < ENOUGH_BEATS)
		quota *= 2;
	for (guint i = 0; i < cascade->members->len; i++) {
		struct member *member = member_at(cascade, i);

		if (member == keeper || !is_present(member) || member->cost_ns < quota)
			continue;
		leave(capture, member);
		any = true;
	}
	return any;
}

static bool any_present(const struct cascade *cascade)
{
	for (guint i = 0; i < cascade->members->len; i++)
		if (is_present(member_at(cascade, i)))
			return true;
	return false;
}

static void end_stage(struct capture *capture)
{
	struct cascade *cascade = capture->cascade;

	cascade->earlier_net_ns += safe_net_ns(work_since(capture, cascade->stage));
	cascade->light = false;
	begin_stage(capture);
}

/* Since the last look. A long quiet stage would hide that, and a burst's end is not in sight. */
static bool is_bursting(struct capture *capture)
{
	struct work_reading look = work_since(capture, capture->cascade->look);

	capture->cascade->look = work_read(capture);
	return look.cost_ns > MAX(GUESSED_LOAD * look.net_ns, UNIT_QUOTA_NS);
}

uint64_t cascade_step(struct capture *capture)
{
	struct cascade *cascade = capture->cascade;
	struct work_reading stage = work_since(capture, cascade->stage);
	uint64_t length = capture->position - cascade->stage_at;
	double cost_ns = 0;

	if (capture->position - cascade->opened_at >= LONGEST_NS)
		return 0;
	update_members(cascade);
	for (guint i = 0; i < cascade->members->len; i++)
		cost_ns += stage_cost(member_at(cascade, i));
	/* The probes of those that left fire for a moment longer. */
	if ((double)(capture->stray_ns - cascade->stray_ns) > stage.cost_ns / 4 &&
	    cost_ns < UNIT_QUOTA_NS) {
		end_stage(capture);
		return capture->position + LOOK_NS;
	}
	const struct member *keeper = find_keeper(cascade, stage.net_ns);
	bool lone = keeper && stage_cost(keeper) > LONE_SHARE * cost_ns;

	cascade->bursting = is_bursting(capture);
	cascade->light = !cascade->bursting &&
			 stage.cost_ns <= (lone ? LONE_LOAD : LIGHT_LOAD) * stage.net_ns;
	if (!cascade->light && thin_out(capture, lone ? NULL : keeper)) {
		end_stage(capture);
		return capture->position + LOOK_NS;
	}
	if ((!any_present(cascade) && length >= 3 * SHORTEST_NS) ||
	    (cascade->light && length >= SHORTEST_NS && cost_ns >= LIGHT_COST_NS))
		return 0;
	return capture->position + (cascade->light ? 4 * LOOK_NS : LOOK_NS);
}

/*
 * The functions that stayed, also those that are always on, get their rates from the last stage.
 * Returns the most frequent, or NULL.
 */
static const struct pace *time_stayers(const struct cascade *cascade, double net_ns)
{
	const struct pace *beat = NULL;

	for (guint i = cascade->stage_place; i < cascade->log->len; i++)
		g_array_index(cascade->log, struct logged_call, i).pace->cuts.found++;
	for (guint i = cascade->stage_place; i < cascade->log->len; i++) {
		struct pace *pace = g_array_index(cascade->log, struct logged_call, i).pace;

		if (pace->cuts.found >= LEAST_CALLS && pace->until == STAYED && cascade->light)
			pace->rate = pace->cuts.found / net_ns;
		if (pace->rate > (beat ? beat->rate : 0))
			beat = pace;
		pace->cuts.found = 0;
	}
	return beat;
}

static int last_to_leave_first(const void *left, const void *right)
{
	uint32_t a = ((const struct member *)left)->unit->live->pace.until;
	uint32_t b = ((const struct member *)right)->unit->live->pace.until;

	return (a < b) - (a > b);
}

/* Without a pacer its last paced rate stands. Else there is only subtraction. */
static struct length time_leaver(const struct cascade *cascade, const struct member *member,
				 const struct pace *beat)
{
	struct unit_live *live = member->unit->live;
	const struct work_reading *stretch = &member->stretch;

	live->pace.rate = pacing_rate(cascade->log, &live->pace, beat);
	if (live->pace.rate > 0)
		live->paced_rate = live->pace.rate;
	if (live->paced_rate > 0)
		return (struct length){ (double)member->calls / live->paced_rate, WINDOW_PACED };
	if (member->cut_short || stretch->cost_ns > GUESSED_LOAD * stretch->net_ns)
		return (struct length){ MAX(stretch->net_ns, stretch->cost_ns / GREATEST_LOAD),
					WINDOW_GUESSED };
	if (stretch->cost_ns < LONE_LOAD * stretch->net_ns && member->calls >= LEAST_CALLS)
		live->pace.rate = (double)member->calls / stretch->net_ns;
	return (struct length){ stretch->net_ns, WINDOW_TIMED };
}

static void conclude(struct capture *capture, const struct member *member, struct length length,
		     double real_ns)
{
	struct unit_live *live = member->unit->live;
	double net_ns = length.net_ns;

	outlet_window_length(capture, member->unit, work_on_clock(capture, net_ns), length.clock);
	live->recent_cost_ns = live->recent_cost_ns * MEMORY + member->cost_ns;
	live->recent_net_ns = live->recent_net_ns * MEMORY + net_ns * real_ns;
	live->load = live->recent_cost_ns / MAX(live->recent_net_ns, 1);
	live->observed_ns += (uint64_t)(net_ns * real_ns);
}

void cascade_end(struct capture *capture)
{
	struct cascade *cascade = capture->cascade;
	struct work_reading stage = work_since(capture, cascade->stage);
	double stage_ns = cascade->light ? MAX(stage.net_ns, 1) : safe_net_ns(stage);
	double real_ns = (double)(capture->position - cascade->stage_at) /
			 MAX(stage.net_ns + stage.cost_ns, 1);

	capture->logs_calls = false;
	update_members(cascade);
	const struct pace *beat = time_stayers(cascade, stage_ns);

	pacing_sort(cascade->log);
	g_array_sort(cascade->members, last_to_leave_first);
	for (guint i = 0; i < cascade->members->len; i++) {
		const struct member *member = member_at(cascade, i);

		unit_pause(capture, member->unit);
		conclude(capture, member,
			 is_present(member) ? (struct length){ cascade->earlier_net_ns + stage_ns,
							       WINDOW_TIMED }
					    : time_leaver(cascade, member, beat),
			 MAX(real_ns, 1));
	}
	g_array_set_size(cascade->members, 0);
	g_array_set_size(cascade->log, 0);
}
