#include "capture/auto/trial.h"

#include <poll.h>

#include "capture/guide.h"
#include "model/discard.h"
#include "model/units.h"

/* The engine arms this many at once. */
#define BATCH 100
#define SHORTEST_NS (400 * NS_PER_MS)
/* Work that comes in bursts is waited for, if it is this much of the whole. */
#define LONGEST_NS (1200 * NS_PER_MS)
#define AWAITED_SHARE 0.15
#define STEP_MS 5

struct trial {
	struct prospect **prospects;
	size_t count;
	double schedule_load;
};

static void visit_none(void *owner G_GNUC_UNUSED, open_call_fn *visit G_GNUC_UNUSED,
		       void *data G_GNUC_UNUSED)
{
}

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
		struct prospect *prospect = trial->prospects[i];

		/* A selector chooses every function of its name. */
		if (g_str_equal(prospect->place->name, region->name) &&
		    g_str_equal(binary_name(prospect->place->file->binary), region->module)) {
			prospect->cost += share;
			prospect->rough |= region->exact_overhead > 0;
			prospect->seen |= called;
			prospect->refused = false;
		}
	}
}

/* Returns whether all that matter have run. One that is sampled but not called is in progress. */
static bool measure(struct trial *trial, const struct capture *capture, uint32_t round)
{
	bool complete = true;

	for (size_t i = 0; i < trial->count; i++) {
		struct prospect *prospect = trial->prospects[i];

		*prospect = (struct prospect){ .place = prospect->place,
					       .share = prospect->share,
					       .refused = true,
					       .seen = prospect->seen ||
						       prospect->place->round == round };
	}
	capture_each_load(capture, note_load, trial);
	trial->schedule_load = capture_schedule_load(capture);
	for (size_t i = 0; i < trial->count; i++)
		complete &= trial->prospects[i]->seen || trial->prospects[i]->refused ||
			    trial->prospects[i]->share < AWAITED_SHARE;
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
			if (measure(trial, capture, round) || now >= LONGEST_NS)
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
		.sink = sink_discard(),
		.open_calls = { .each = visit_none },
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
	       struct sampler *sampler, double *schedule_load, GError **error)
{
	for (guint first = 0; first < prospects->len; first += BATCH) {
		struct trial trial = { .prospects = (struct prospect **)prospects->pdata + first,
				       .count = MIN(BATCH, prospects->len - first) };

		if (!run_batch(&trial, options, budget, sampler, error))
			return false;
		*schedule_load = trial.schedule_load;
	}
	return true;
}
