/* Which functions --auto takes, from made-up samples and costs. A function is a letter here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "capture/auto/verdict.h"

#define LETTERS 26
#define BUDGET 0.05
#define UNSEEN (-1)

struct scene {
	struct atlas_file program, library;
	struct place places[LETTERS];
	double costs[LETTERS];
	struct census census;
};

static int set_up(void **state)
{
	static char name[] = "name";
	struct scene *scene = *state = g_new0(struct scene, 1);

	scene->program.program_name = name;
	for (uint32_t i = 0; i < LETTERS; i++)
		scene->places[i] =
			(struct place){ .file = &scene->program, .id = i, .selector = name };
	census_init(&scene->census);
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	census_deinit(&scene->census);
	g_free(scene);
	return 0;
}

/* `stack` is outermost first. */
static void sample(struct scene *scene, const char *stack, uint64_t ns, enum activity activity)
{
	struct walk walk = { .count = strlen(stack) };

	for (size_t i = 0; i < walk.count; i++)
		walk.frames[walk.count - 1 - i].place = &scene->places[stack[i] - 'a'];
	census_count(&scene->census, &walk, activity, ns);
}

static void assert_chosen(struct scene *scene, const char *expected)
{
	g_autoptr(GArray) prospects = chooser_prospects(&scene->census, LETTERS, LETTERS);
	g_autoptr(GString) letters = g_string_new(NULL);
	bool taken[LETTERS] = { 0 };

	for (guint i = 0; i < prospects->len; i++) {
		struct prospect *prospect = &g_array_index(prospects, struct prospect, i);

		prospect->seen = scene->costs[prospect->place->id] >= 0;
		prospect->cost = MAX(scene->costs[prospect->place->id], 0);
	}

	g_autoptr(GPtrArray) chosen = chooser_choose(&scene->census, LETTERS, prospects, BUDGET);

	for (guint i = 0; i < chosen->len; i++)
		taken[((struct prospect *)chosen->pdata[i])->place->id] = true;
	for (int i = 0; i < LETTERS; i++)
		if (taken[i])
			g_string_append_c(letters, (char)('a' + i));
	assert_string_equal(letters->str, expected);
}

static void takes_the_nearest_affordable_caller(void **state)
{
	struct scene *scene = *state;

	sample(scene, "abcd", 100, ACTIVITY_USER);
	scene->costs[1] = 0.01;
	scene->costs[2] = 0.2;
	scene->costs[3] = 5;
	assert_chosen(scene, "ab");
}

static void spends_the_budget_on_the_larger_share(void **state)
{
	struct scene *scene = *state;

	sample(scene, "ab", 30, ACTIVITY_USER);
	sample(scene, "ac", 70, ACTIVITY_KERNEL);
	scene->costs[1] = scene->costs[2] = 0.02;
	assert_chosen(scene, "ac");
}

static void takes_only_the_outermost_of_untried_work(void **state)
{
	struct scene *scene = *state;

	sample(scene, "abcd", 100, ACTIVITY_USER);
	scene->costs[1] = scene->costs[2] = scene->costs[3] = UNSEEN;
	assert_chosen(scene, "ab");
}

static void idle_threads_do_not_crowd_out_work(void **state)
{
	struct scene *scene = *state;

	sample(scene, "b", 1, ACTIVITY_USER);
	sample(scene, "w", 1000, ACTIVITY_BLOCKED);
	scene->costs[1] = scene->costs['w' - 'a'] = 0.02;
	assert_chosen(scene, "b");
}

static void prefers_a_librarys_name_to_an_address_in_it(void **state)
{
	struct scene *scene = *state;

	sample(scene, "lm", 100, ACTIVITY_USER);
	scene->places['m' - 'a'].nameless = true;
	assert_chosen(scene, "lm");
	scene->places['l' - 'a'].file = scene->places['m' - 'a'].file = &scene->library;
	assert_chosen(scene, "l");
}

static void counts_recursion_once(void **state)
{
	struct scene *scene = *state;

	sample(scene, "abab", 100, ACTIVITY_USER);

	g_autoptr(GArray) prospects = chooser_prospects(&scene->census, LETTERS, LETTERS);

	assert_int_equal(prospects->len, 2);
	assert_true(g_array_index(prospects, struct prospect, 0).share == 1);
}

/* Both were sampled in a trial, and charged alike for an exit that they share. */
static void try_pair(struct prospect *rare, struct prospect *other, uint64_t other_calls,
		     bool confirming)
{
	g_autoptr(GPtrArray) both = g_ptr_array_new();
	struct outcome outcomes[2];

	g_ptr_array_add(both, rare);
	g_ptr_array_add(both, other);
	for (int i = 0; i < 2; i++)
		outcomes[i] = (struct outcome){ .probed = true,
						.sampled = true,
						.seen = true,
						.load = 0.2,
						.calls = i ? other_calls : 3,
						.watched_ns = 150000000,
						.call_ns = 2000 };

	g_autoptr(GPtrArray) all = g_ptr_array_copy(both, NULL, NULL);

	verdict_pass(all, confirming ? both : all, outcomes, BUDGET);
}

static void a_rare_call_is_not_blamed_for_hot_ones(void **state G_GNUC_UNUSED)
{
	struct prospect rare = { 0 }, hot = { 0 };

	try_pair(&rare, &hot, 10000, false);
	assert_true(rare.doubtful && rare.cost < BUDGET / 100);
	assert_true(!hot.refused && hot.cost > BUDGET);
	for (int i = 0; i < 4; i++)
		try_pair(&rare, &hot, 10000, true);
	verdict_close(&rare, BUDGET);
	assert_true(hot.refused && !rare.refused && !rare.doubtful);
}

static void dear_exits_are_refused_at_the_second_trial(void **state G_GNUC_UNUSED)
{
	struct prospect rare = { 0 }, other = { 0 };

	try_pair(&rare, &other, 3, true);
	assert_true(rare.doubtful && !rare.refused);
	try_pair(&rare, &other, 3, true);
	assert_true(rare.refused);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(takes_the_nearest_affordable_caller),
		TEST(spends_the_budget_on_the_larger_share),
		TEST(takes_only_the_outermost_of_untried_work),
		TEST(idle_threads_do_not_crowd_out_work),
		TEST(prefers_a_librarys_name_to_an_address_in_it),
		TEST(counts_recursion_once),
		TEST(a_rare_call_is_not_blamed_for_hot_ones),
		TEST(dear_exits_are_refused_at_the_second_trial),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
