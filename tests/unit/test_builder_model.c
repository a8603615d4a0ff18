/* The stack builder against a naive model, which knows every call and takes its time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "script.h"

struct model {
	const struct random_run *run;
	uint64_t from_ns, to_ns;
	uint32_t within; /* or NO_REGION */
};

static const struct true_call *call_at(const struct model *model, size_t index)
{
	return &g_array_index(model->run->calls, struct true_call, index);
}

static struct times times_minus(struct times a, struct times b)
{
	times_move(&a, &(struct times){ 0 }, &b, true);
	return a;
}

static struct times clipped(const struct model *model, const struct true_call *call)
{
	struct times times = { .wall_ns = less(MIN(call->end_ns, model->to_ns),
					       MAX(call->begin_ns, model->from_ns)) };

	for (size_t i = call->begin_event + 1; i <= call->end_event && i < model->run->events->len;
	     i++) {
		const struct event *event = &g_array_index(model->run->events, struct event, i);

		if (g_array_index(model->run->stacks, size_t, i) == call->stack &&
		    event->time_ns > model->from_ns && event->time_ns <= model->to_ns)
			times.cost_ns += event->cost_ns;
	}
	return times;
}

/* The nearest measured call around it, of `region` unless that is NO_REGION. */
static const struct true_call *around(const struct model *model, const struct true_call *call,
				      uint32_t region)
{
	while (call->parent >= 0) {
		call = call_at(model, call->parent);
		if (call->ending != ENDED_UNMEASURED &&
		    (region == NO_REGION || call->region == region))
			return call;
	}
	return NULL;
}

static bool is_of(const struct true_call *call, uint32_t region, uint32_t thread)
{
	return call && call->region == region && (thread == NO_THREAD || call->thread == thread);
}

static bool counts(const struct model *model, const struct true_call *call)
{
	return model->within == NO_REGION || call->region == model->within ||
	       around(model, call, model->within);
}

/* As around(), among the calls that count. */
static const struct true_call *caller_of(const struct model *model, const struct true_call *call,
					 uint32_t region)
{
	const struct true_call *caller = around(model, call, region);

	return caller && counts(model, caller) ? caller : NULL;
}

static struct tally expected_totals(const struct model *model, uint32_t region, uint32_t thread,
				    GArray *durations)
{
	struct tally sum = { 0 };

	for (size_t i = 0; i < model->run->calls->len; i++) {
		const struct true_call *call = call_at(model, i);
		struct times times = call->ending == ENDED_UNMEASURED ? (struct times){ 0 }
								      : clipped(model, call);
		uint64_t duration = call->end_ns - call->begin_ns;

		if (!counts(model, call))
			continue;
		if (is_of(caller_of(model, call, NO_REGION), region, thread))
			sum.exclusive = times_minus(sum.exclusive, times);
		if (is_of(caller_of(model, call, call->region), region, thread))
			sum.inclusive = times_minus(sum.inclusive, times);
		if (!is_of(call, region, thread))
			continue;
		sum.exclusive = times_plus(sum.exclusive, times);
		sum.inclusive = times_plus(sum.inclusive, times);
		if (call->begin_ns < model->from_ns || call->begin_ns >= model->to_ns)
			continue;
		sum.calls++;
		sum.open += call->ending == ENDED_OPEN;
		sum.unwound += call->ending == ENDED_UNWOUND;
		sum.unmeasured += call->ending == ENDED_UNMEASURED;
		if (call->ending <= ENDED_UNWOUND)
			g_array_append_val(durations, duration);
	}
	return sum;
}

static int compare_numbers(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void assert_near(uint64_t got, double expected, double tolerance)
{
	assert_true(fabs((double)got - expected) <= tolerance);
}

static void check_durations(const struct row *row, GArray *durations)
{
	const uint64_t *sorted = (const uint64_t *)durations->data;
	const uint64_t got[] = { row->p50_ns, row->p90_ns, row->p99_ns }, ranks[] = { 50, 90, 99 };
	size_t count = durations->len;
	double mean = 0, variance = 0;

	assert_int_equal(row->tally.ended, count);
	if (!count)
		return;
	g_array_sort(durations, compare_numbers);
	for (size_t i = 0; i < count; i++)
		mean += (double)sorted[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		variance += pow((double)sorted[i] - mean, 2) / (double)count;
	assert_int_equal(row->tally.min_ns, sorted[0]);
	assert_int_equal(row->tally.max_ns, sorted[count - 1]);
	assert_near(tally_mean(&row->tally), mean, 1);
	assert_near(tally_stddev(&row->tally), sqrt(variance), 1);
	for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++) {
		uint64_t expected = sorted[(count * ranks[i] + 99) / 100 - 1];

		assert_near(got[i], (double)expected, 0.02 * (double)expected);
	}
}

static void check_rows(const struct model *model, const GArray *rows, uint32_t thread)
{
	for (uint32_t region = 0; region < SCRIPT_FUNCTIONS; region++) {
		g_autoptr(GArray) durations = g_array_new(FALSE, FALSE, sizeof(uint64_t));
		struct tally expected = expected_totals(model, region, thread, durations);
		g_autofree char *name = g_strdup_printf("r%u", region);
		const struct row *row = find_row(rows, name);

		assert_int_equal(row == NULL, tally_is_empty(&expected));
		if (!row)
			continue;
		assert_int_equal(row->tally.calls, expected.calls);
		assert_int_equal(row->tally.open, expected.open);
		assert_int_equal(row->tally.unwound, expected.unwound);
		assert_int_equal(row->tally.unmeasured, expected.unmeasured);
		assert_int_equal(row->tally.inclusive.wall_ns, expected.inclusive.wall_ns);
		assert_int_equal(row->tally.exclusive.wall_ns, expected.exclusive.wall_ns);
		assert_int_equal(row->net_inclusive_ns, times_net(expected.inclusive));
		assert_int_equal(row->tally.exclusive.cost_ns, expected.exclusive.cost_ns);
		assert_true(row->tally.exclusive.runnable_ns + row->tally.exclusive.blocked_ns <=
			    row->tally.exclusive.wall_ns);
		check_durations(row, durations);
	}
}

static uint32_t find_node(const struct model *model, const struct profile *profile,
			  const struct true_call *call)
{
	const struct true_call *caller = caller_of(model, call, NO_REGION);
	uint32_t parent = caller ? find_node(model, profile, caller) : NO_NODE;

	for (uint32_t i = 0; i < profile->tree->len; i++) {
		const struct node *node = &g_array_index(profile->tree, struct node, i);

		if (node->parent == parent && node->region_id == call->region)
			return i;
	}
	return profile->tree->len;
}

static void check_tree(const struct model *model, const struct profile *profile)
{
	/* The last is for calls that have no node. */
	g_autofree struct node *expected = g_new0(struct node, profile->tree->len + 1);

	for (size_t i = 0; i < model->run->calls->len; i++) {
		const struct true_call *call = call_at(model, i);

		if (!counts(model, call))
			continue;
		struct node *node = &expected[find_node(model, profile, call)];

		node->calls += call->begin_ns >= model->from_ns && call->begin_ns < model->to_ns;
		if (call->ending != ENDED_UNMEASURED)
			node->inclusive_ns += clipped(model, call).wall_ns;
	}
	for (size_t i = 0; i <= profile->tree->len; i++) {
		const struct node node = i < profile->tree->len
						 ? g_array_index(profile->tree, struct node, i)
						 : (struct node){ 0 };

		assert_int_equal(node.calls, expected[i].calls);
		assert_int_equal(node.inclusive_ns, expected[i].inclusive_ns);
	}
}

static bool is_within(void *model, const struct region *region)
{
	return (uint32_t)(region->name[1] - '0') == ((const struct model *)model)->within;
}

static void check(const struct model *model)
{
	g_autoptr(Builder) builder = builder_create(&(struct builder_options){
		.from_ns = model->from_ns,
		.to_ns = model->to_ns,
		.is_within = model->within == NO_REGION ? NULL : is_within,
		.filter_data = (void *)model });

	script_play(builder_sink(builder), model->run->events, 64);
	g_autoptr(Profile) profile = builder_snapshot(builder);

	check_rows(model, profile->tables.regions, NO_THREAD);
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct part *thread = &g_array_index(profile->threads, struct part, i);

		check_rows(model, thread->tables.regions, thread->tid - 100);
	}
	check_tree(model, profile);

	/* A snapshot changes nothing, and shows what really ending the open calls does. */
	builder_finish(builder);
	g_autoptr(Profile) finished = builder_snapshot(builder);
	g_autofree char *before = summary_of(profile), *after = summary_of(finished);

	assert_string_equal(before, after);
}

static void whole_runs_and_windows_match_the_model(void **state)
{
	(void)state;
	for (uint32_t seed = 0; seed < 90; seed++) {
		struct random_run run = random_run_create(seed, 600, seed % RANDOM_STYLES);
		const struct event *events = (const struct event *)run.events->data;

		check(&(struct model){ &run, 0, UINT64_MAX, NO_REGION });
		check(&(struct model){ &run, 0, UINT64_MAX, 2 + seed % 6 });
		check(&(struct model){ &run, events[100 + seed].time_ns + seed % 2,
				       events[300 + seed].time_ns + seed / 2 % 2, NO_REGION });
		random_run_deinit(&run);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_runs_and_windows_match_the_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
