#include "capture/auto/trial.h"

#include <poll.h>

#include "capture/auto/tally.h"
#include "capture/guide.h"
#include "model/units.h"

/* The engine arms this many at once. */
#define BATCH 100
#define SHORTEST_NS (400 * NS_PER_MS)
/* Work that comes in bursts is waited for, if it is this much of the whole. */
#define LONGEST_NS (1200 * NS_PER_MS)
#define AWAITED_SHARE 0.15
/* With this much, a call in progress is all that the target does. */
#define WHOLE_SHARE 0.98
#define MAX_HASTE 3.0
#define STEP_MS 5

struct trial {
	struct prospect **prospects;
	struct outcome *outcomes;
	size_t count;
	struct tally *tally;
	double schedule_load;
	/* How much faster the target would have run had it never waited for a CPU, as it may yet.
	 */
	double haste;
};

static void select_prospects(void *data, const struct candidate *candidate G_GNUC_UNUSED,
			     GPtrArray *selectors)
{
	const struct trial *trial = data;

	for (size_t i = 0; i < trial->count; i++)
		g_ptr_array_add(selectors, trial->prospects[i]->place->selector);
}

static void note_load(void *data, const struct region *region, bool called, double share)
{
	const struct trial *trial = data;

	for (size_t i = 0; i < trial->count; i++) {
		const struct place *place = trial->prospects[i]->place;
		struct outcome *outcome = &trial->outcomes[i];

		/* A selector chooses every function of its name. */
		if (g_str_equal(place->name, region->name) &&
		    g_str_equal(binary_name(place->file->binary), region->module)) {
			outcome->probed = true;
			outcome->load += share * trial->haste;
			outcome->sampled |= region->exact_overhead > 0;
			outcome->seen |= called;
		}
	}
}

/*
 * While one long call goes on, all else seems cheap. From the start of one to that of the next,
 * the rest has had its turn.
 */
static bool is_awaited(const struct prospect *prospect, const struct outcome *outcome)
{
	if (!outcome->probed || prospect->share < AWAITED_SHARE)
		return false;
	return !outcome->seen ||
	       (!outcome->sampled && outcome->calls < 2 && prospect->working >= AWAITED_SHARE &&
		prospect->working < WHOLE_SHARE);
}

/* Returns whether all that matter have run. One that is sampled but not called is in progress. */
static bool measure(struct trial *trial, const struct capture *capture, uint32_t round)
{
	const struct progress *progress = capture_progress(capture);
	double event_ns = progress->overhead * (double)progress->time_ns /
			  (double)MAX(tally_events(trial->tally), 1);
	bool complete = true;

	trial->haste =
		1 / MAX(1 - tally_waiting_share(trial->tally, progress->time_ns), 1 / MAX_HASTE);
	for (size_t i = 0; i < trial->count; i++) {
		const struct place *place = trial->prospects[i]->place;
		struct count count = tally_count(trial->tally, binary_name(place->file->binary),
						 place->name, progress->time_ns);

		trial->outcomes[i] = (struct outcome){ .seen = place->round == round,
						       .calls = count.calls,
						       .watched_ns = count.watched_ns,
						       .call_ns = 2 * event_ns * trial->haste };
	}
	capture_each_load(capture, note_load, trial);
	trial->schedule_load = capture_schedule_load(capture) * trial->haste;
	for (size_t i = 0; i < trial->count; i++)
		complete &= !is_awaited(trial->prospects[i], &trial->outcomes[i]);
	return complete;
}

static bool watch(struct trial *trial, struct capture *capture, struct sampler *sampler,
		  GError **error)
{
	uint32_t round = ++sampler_census(sampler)->round;
	uint64_t look_at = SHORTEST_NS;

	while (!capture_target_ended(capture) && !sampler_is_cancelled(sampler)) {
		uint64_t now = capture_progress(capture)->time_ns;

		if (now >= look_at) {
			sampler_count_blocked(sampler, 0);
			if (measure(trial, capture, round) ||
			    (double)now >= LONGEST_NS * trial->haste)
				break;
			look_at = now + 1;
		}
		poll(&(struct pollfd){ .fd = capture_fd(capture), .events = POLLIN }, 1, STEP_MS);
		if (!capture_step(capture, error))
			return false;
		sampler_drain(sampler);
	}
	return true;
}

static bool run_batch(struct trial *trial, const struct capture_options *options, double budget,
		      struct sampler *sampler, GError **error)
{
	struct guide guide = { .select = select_prospects, .data = trial };
	struct capture_options quiet = {
		.pids = options->pids,
		.pid_count = options->pid_count,
		.cgroup = options->cgroup,
		.follow = options->follow,
		.guide = &guide,
		.max_overhead = budget,
		.cpu_time = true,
		.exact_sites = options->exact_sites,
		.debuginfod = options->debuginfod,
		.sink = tally_sink(trial->tally),
		.open_calls = tally_open_calls(trial->tally),
		.cancelled = options->cancelled,
		.data = options->data,
	};
	struct capture *capture = capture_start(&quiet, error);

	if (!capture)
		return false;

	bool ran = watch(trial, capture, sampler, error);

	capture_destroy(capture);
	return ran;
}

bool trial_run(const GPtrArray *prospects, const struct capture_options *options, double budget,
	       struct sampler *sampler, struct outcome *outcomes, double *schedule_load,
	       GError **error)
{
	bool ran = true;

	for (guint first = 0; ran && first < prospects->len; first += BATCH) {
		struct trial trial = { .prospects = (struct prospect **)prospects->pdata + first,
				       .outcomes = outcomes + first,
				       .count = MIN(BATCH, prospects->len - first),
				       .tally = tally_create() };

		ran = run_batch(&trial, options, budget, sampler, error);
		*schedule_load = MAX(*schedule_load, trial.schedule_load);
		tally_destroy(trial.tally);
	}
	return ran;
}
