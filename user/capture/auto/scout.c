#include "capture/auto/scout.h"

#include "capture/auto/naming.h"
#include "capture/auto/reach.h"
#include "capture/auto/remarks.h"
#include "capture/auto/trial.h"
#include "capture/guide.h"
#include "model/error.h"
#include "model/units.h"

/* Periods that keep no step with the target's timers. */
#define SURVEY_PERIOD_NS 2003000
#define FINE_PERIOD_NS 251000
#define RUN_PERIOD_NS 10103000
#define SHORTEST_SURVEY_US 1000000
#define LONGEST_SURVEY_US 2000000
#define ENOUGH_SAMPLES 200
#define SURVEY_STEP_US 4000
#define STEPS_A_BLOCKED_ROUND 5

#define SAMPLING_SHARE 0.1
#define SCHEDULE_MARGIN 1.5
#define MAX_TRIALS 5
#define MAX_PROSPECTS 200
#define MAX_CALLEES 2000
/* In a target with fewer samples than this, the code must show what it will do when it wakes. */
#define IDLE_SAMPLES 10
#define IDLE_DEPTH 4
#define IDLE_CALLEES 60

struct scout {
	struct capture_options *options;
	struct guide guide;
	struct sampler *sampler;
	struct selection *scope;
	unsigned depth;
	GPtrArray *selectors;
	GHashTable *known;	 /* the set of them */
	guint files_read;	 /* how many a launched command had mapped, at the last look */
	bool cut_short;		 /* MAX_CALLEES was reached */
	struct capture *capture; /* during find_running() */
};

static void add_selectors(struct scout *scout, const GPtrArray *selectors)
{
	for (guint i = 0; i < selectors->len; i++) {
		if (g_hash_table_contains(scout->known, selectors->pdata[i]))
			continue;

		char *selector = g_strdup(selectors->pdata[i]);

		g_hash_table_add(scout->known, selector);
		g_ptr_array_add(scout->selectors, selector);
	}
}

static bool add_callees(struct scout *scout, const GPtrArray *roots, struct reach_options options)
{
	g_autoptr(GPtrArray) selectors = g_ptr_array_new_with_free_func(g_free);

	options.census = sampler_census(scout->sampler);

	bool whole = reach_from(roots, &options, selectors);

	add_selectors(scout, selectors);
	return whole;
}

static void add_callees_of_scope(struct scout *scout, struct atlas *atlas, const GPtrArray *files)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_new();

	for (guint i = 0; i < files->len; i++)
		add_selected_places(atlas, files->pdata[i], scout->scope, roots);
	scout->cut_short |= !add_callees(scout, roots,
					 (struct reach_options){ .atlas = atlas,
								 .files = files,
								 .depth = scout->depth,
								 .limit = MAX_CALLEES,
								 .libraries = true });
}

static GPtrArray *mapped_files(struct sampler *sampler)
{
	const GArray *pids = sampler_processes(sampler);
	GPtrArray *files = g_ptr_array_new();

	for (guint i = 0; i < pids->len; i++)
		atlas_files_of(sampler_atlas(sampler), g_array_index(pids, pid_t, i), files);
	return files;
}

/*
 * A launched command's files are planned one by one, each once. Calls between them are found in all
 * that it has mapped by then. The file in hand may be a child's, so it is also read alone.
 */
static void add_callees_at_launch(struct scout *scout, const struct candidate *candidate)
{
	struct atlas *alone = atlas_create(false);
	g_autoptr(GPtrArray) files = mapped_files(scout->sampler);

	if (files->len != scout->files_read)
		add_callees_of_scope(scout, sampler_atlas(scout->sampler), files);
	scout->files_read = files->len;
	g_ptr_array_set_size(files, 0);
	g_ptr_array_add(files, atlas_borrow(alone, candidate));
	add_callees_of_scope(scout, alone, files);
	atlas_destroy(alone);
}

static void select_in(void *data, const struct candidate *candidate, GPtrArray *selectors)
{
	struct scout *scout = data;

	if (scout->scope && scout->options->launch)
		add_callees_at_launch(scout, candidate);
	g_ptr_array_extend(selectors, scout->selectors, NULL, NULL);
}

static void add_running(void *data, const struct snapshot *snapshot, const struct walk *walk)
{
	const struct scout *scout = data;
	struct running_call calls[WALK_LIMIT];
	struct running_thread thread = {
		.pid = snapshot->pid,
		.tid = snapshot->tid,
		.time_ns = snapshot->monotonic_ns,
		.state = snapshot->activity == ACTIVITY_BLOCKED	   ? CPU_BLOCKED
			 : snapshot->activity == ACTIVITY_RUNNABLE ? CPU_RUNNABLE
								   : CPU_RUNNING,
		.calls = calls,
	};

	for (size_t i = walk->count; i-- > 0;) {
		const struct walked_frame *frame = &walk->frames[i];

		if (frame->place && frame->slot)
			calls[thread.count++] =
				(struct running_call){ frame->place->address + frame->bias,
						       frame->slot, frame->return_address };
	}
	capture_add_running(scout->capture, &thread);
}

static void find_running(void *data, struct capture *capture)
{
	struct scout *scout = data;

	scout->capture = capture;
	sampler_walk_all(scout->sampler, add_running, scout);
}

static bool survey_at(struct sampler *sampler, uint64_t period_ns, GError **error)
{
	int64_t start_us = g_get_monotonic_time(), counted_us = start_us;

	if (!sampler_start(sampler, period_ns, error))
		return false;
	for (unsigned step = 1; !sampler_is_cancelled(sampler); step++) {
		uint64_t samples = sampler_census(sampler)->busy_samples;
		int64_t now_us = g_get_monotonic_time();

		if (now_us - start_us >=
		    (samples >= ENOUGH_SAMPLES ? SHORTEST_SURVEY_US : LONGEST_SURVEY_US))
			return true;
		if (step % STEPS_A_BLOCKED_ROUND == 0) {
			sampler_count_blocked(sampler, (uint64_t)(now_us - counted_us) * NS_PER_US);
			counted_us = now_us;
		}
		g_usleep(SURVEY_STEP_US);
		sampler_drain(sampler);
	}
	return fail(error, ERROR_SYSTEM, "interrupted");
}

/* A thread that ends within one period is never sampled, so many such call for a shorter one. */
static bool survey(struct sampler *sampler, GError **error)
{
	const struct census *census = sampler_census(sampler);

	if (!survey_at(sampler, SURVEY_PERIOD_NS, error))
		return false;
	if (sampler_cpu_ns(sampler) < 2 * census->busy_ns + census->elapsed_ns / 20)
		return true;
	return survey_at(sampler, FINE_PERIOD_NS, error);
}

/* What -x leaves out must not be chosen in place of something else. */
static bool name_and_exclude(struct scout *scout, const GPtrArray *files, GError **error)
{
	struct atlas *atlas = sampler_atlas(scout->sampler);
	char *const *exclude = scout->options->exclude;
	g_autoptr(GPtrArray) places = g_ptr_array_new();

	name_places(atlas);
	if (!exclude || !*exclude)
		return true;

	struct selection *selection = selection_create(exclude, NULL, error);

	for (guint i = 0; selection && i < files->len; i++)
		add_selected_places(atlas, files->pdata[i], selection, places);
	for (guint i = 0; i < places->len; i++)
		g_clear_pointer(&((struct place *)places->pdata[i])->selector, g_free);
	selection_destroy(selection);
	return selection;
}

/* The program's own functions on the stacks of an idle target, and what they can call. */
static void add_sleepers(struct scout *scout, const GArray *prospects, const GPtrArray *files)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_new();

	for (guint i = 0; i < prospects->len; i++) {
		struct place *place = g_array_index(prospects, struct prospect, i).place;

		if (place->file->program_name)
			g_ptr_array_add(roots, place);
	}
	add_callees(scout, roots,
		    (struct reach_options){ .atlas = sampler_atlas(scout->sampler),
					    .files = files,
					    .depth = IDLE_DEPTH,
					    .limit = IDLE_CALLEES });
}

static bool is_final(const GPtrArray *choice, double budget)
{
	for (guint i = 0; i < choice->len; i++)
		if (!verdict_is_final(choice->pdata[i], budget))
			return false;
	return true;
}

/* All are tried together first. A choice that leaves doubts is tried alone, and made again. */
static GPtrArray *try_and_choose(struct scout *scout, const GArray *prospects, GError **error)
{
	struct sampler *sampler = scout->sampler;
	double budget =
		scout->options->max_overhead > 0 ? scout->options->max_overhead : ATTACHED_BUDGET;
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	g_autoptr(GPtrArray) chosen = g_ptr_array_ref(all);
	double schedule_load = 0;

	for (guint i = 0; i < prospects->len; i++)
		g_ptr_array_add(all, &g_array_index(prospects, struct prospect, i));
	for (int trial = 1; chosen == all || !is_final(chosen, budget); trial++) {
		g_autofree struct outcome *outcomes = g_new0(struct outcome, chosen->len);

		if (!trial_run(chosen, scout->options, budget, sampler, outcomes, &schedule_load,
			       error))
			return NULL;
		verdict_pass(all, chosen, outcomes, budget);
		for (guint i = 0; trial == MAX_TRIALS && i < all->len; i++)
			verdict_close(all->pdata[i], budget);
		g_ptr_array_unref(chosen);
		chosen = chooser_choose(sampler_census(sampler),
					atlas_places(sampler_atlas(sampler))->len, prospects,
					MAX(budget - SCHEDULE_MARGIN * schedule_load, budget / 4));
	}
	return g_steal_pointer(&chosen);
}

static bool choose(struct scout *scout, const GPtrArray *files, GError **error)
{
	const struct census *census = sampler_census(scout->sampler);
	size_t places = atlas_places(sampler_atlas(scout->sampler))->len;
	g_autoptr(GArray) prospects = chooser_prospects(census, places, MAX_PROSPECTS);

	/* The survey's rate would slow the target, and so make its functions seem cheaper. */
	if (!sampler_start(scout->sampler, RUN_PERIOD_NS, error))
		return false;

	g_autoptr(GPtrArray) chosen = try_and_choose(scout, prospects, error);

	if (!chosen)
		return false;
	for (guint i = 0; i < chosen->len; i++)
		chosen->pdata[i] = ((struct prospect *)chosen->pdata[i])->place->selector;
	add_selectors(scout, chosen);
	if (census->busy_samples < IDLE_SAMPLES)
		add_sleepers(scout, prospects, files);
	return true;
}

static bool explore(struct scout *scout, GError **error)
{
	if (!survey(scout->sampler, error))
		return false;

	g_autoptr(GPtrArray) files = mapped_files(scout->sampler);

	if (!name_and_exclude(scout, files, error))
		return false;
	if (!scout->scope)
		return choose(scout, files, error);
	add_callees_of_scope(scout, sampler_atlas(scout->sampler), files);
	return true;
}

static bool prepare(struct scout *scout, GError **error)
{
	struct capture_options *options = scout->options;

	if (options->scope && !(scout->scope = selection_create(options->scope, NULL, error)))
		return false;
	scout->sampler = sampler_create(options, error);
	if (!scout->sampler || (!options->launch && !explore(scout, error)))
		return false;
	options->guide = &scout->guide;
	options->cpu_time = true;
	options->executable_functions |= !scout->scope && !scout->selectors->len;
	return sampler_start(scout->sampler, RUN_PERIOD_NS, error);
}

struct scout *scout_create(struct capture_options *options, unsigned depth, GError **error)
{
	struct scout *scout = g_new(struct scout, 1);

	*scout = (struct scout){
		.options = options,
		.guide = { select_in, find_running, scout },
		.depth = depth,
		.selectors = g_ptr_array_new_with_free_func(g_free),
		.known = g_hash_table_new(g_str_hash, g_str_equal),
	};
	if (prepare(scout, error))
		return scout;
	scout_destroy(scout);
	return NULL;
}

void scout_destroy(struct scout *scout)
{
	g_clear_pointer(&scout->sampler, sampler_destroy);
	selection_destroy(scout->scope);
	g_hash_table_unref(scout->known);
	g_ptr_array_unref(scout->selectors);
	g_free(scout);
}

const GPtrArray *scout_selectors(const struct scout *scout)
{
	return scout->selectors;
}

void scout_step(struct scout *scout, struct capture *capture)
{
	sampler_drain_in(scout->sampler, capture);
	/* A perf event costs at each context switch, about as much as following that does. */
	if (scout->options->max_overhead > 0 &&
	    capture_schedule_load(capture) > SAMPLING_SHARE * scout->options->max_overhead)
		sampler_stop(scout->sampler);
}

static void add_name(void *names, const struct region *region, bool called,
		     double share G_GNUC_UNUSED)
{
	if (!called)
		return;
	g_hash_table_insert(names, region->name, region->name);
	for (char **alias = region->aliases; alias && *alias; alias++)
		if (!g_hash_table_contains(names, *alias))
			g_hash_table_insert(names, *alias, region->name);
}

void scout_finish(struct scout *scout, const struct capture *capture)
{
	g_autoptr(GHashTable) traced = g_hash_table_new(g_str_hash, g_str_equal);
	struct sink *sink = scout->options->sink;

	sampler_drain(scout->sampler);

	double busy = (double)sampler_cpu_ns(scout->sampler) /
		      (double)MAX(capture_progress(capture)->time_ns, 1);

	sampler_stop(scout->sampler);
	name_places(sampler_atlas(scout->sampler));
	capture_each_load(capture, add_name, traced);
	remark_on_samples(sampler_census(scout->sampler),
			  atlas_places(sampler_atlas(scout->sampler)), traced, busy, sink);
	if (scout->cut_short)
		sink->note(sink, &(struct note){ .kind = NOTE_ADVICE,
						 .text = "Only the nearest " G_STRINGIFY(
							 MAX_CALLEES) " callees were traced." });
}
