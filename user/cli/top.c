/* spent top: a live view, and the keys that steer it. */
#include "cli/cli.h"
#include "cli/top_screen.h"
#include "cli/top_trace.h"
#include "model/units.h"
#include "process/launch.h"

struct top {
	char *const *argv;
	struct top_trace *first; /* stays to the end, for its command and its --json */
	struct top_trace *trace; /* the latest: `first`, or another that is owned here */
	bool tracing;
	int64_t deadline_us;
	GPtrArray *selectors; /* the way down; the last is traced now */

	struct top_screen *screen;
	struct top_choices choices;
	struct profile *slice, *total; /* of one moment; NULL before the first interval's end */
	struct top_lines lines;
	char *message;
	bool paused, stale, quit;
};

static void tell(struct top *top, char *message)
{
	g_free(top->message);
	top->message = message;
	top->stale = true;
}

static struct profile *shown_profile(const struct top *top)
{
	return top->choices.totals ? top->total : top->slice;
}

static void make_lines(struct top *top)
{
	top_lines_deinit(&top->lines);
	if (top->slice)
		top_lines_init(&top->lines, shown_profile(top), top->choices);
	top->stale = true;
}

static void show(struct top *top, struct profile *slice, struct profile *total)
{
	profile_destroy(top->slice);
	profile_destroy(top->total);
	top->slice = slice;
	top->total = total;
	make_lines(top);
}

static char *title_of(const struct top *top)
{
	GString *title = g_string_new(top->paused ? "PAUSED  " : "");

	g_string_append(title, capture_target_name(top->trace->live.capture));
	for (size_t i = 0; i < top->selectors->len; i++)
		g_string_append_printf(title, " > %s", (char *)top->selectors->pdata[i]);
	return g_string_free(title, FALSE);
}

static char *numbers_of(const struct top *top)
{
	const struct profile *profile = shown_profile(top);

	if (!top->slice)
		return g_strdup("Waiting for the first interval");
	double slice_s = (double)MAX(top->slice->to_ns - top->slice->from_ns, 1) / NS_PER_S;

	return g_strdup_printf(
		"%s %s by %s; %s events/s, %s lost, overhead %s",
		top->choices.totals ? "Totals of" : "Rates over",
		format_duration(profile->to_ns - profile->from_ns).text,
		sort_key_names[top->choices.view == TOP_TREE ? SORT_INCLUSIVE : top->choices.sort],
		format_count(whole((double)top->slice->progress.recorded / slice_s)).text,
		format_count(top->total->progress.lost).text,
		format_percent(profile->progress.overhead).text);
}

static char *skipped_of(const struct profile *profile)
{
	size_t count = profile ? profile_count_notes(profile, NOTE_SKIPPED) : 0;

	return count ? g_strdup_printf("Skipped functions: %zu; quit to see why", count) : NULL;
}

static void draw(struct top *top)
{
	g_autofree char *title = title_of(top), *numbers = numbers_of(top);
	g_autofree char *skipped = skipped_of(top->total);
	struct top_heading heading = { title, numbers, top->message ?: skipped,
				       top->total && top->total->progress.lost };

	/* A launched command keeps the terminal too, and may have printed. */
	top_screen_draw(top->screen, &heading, top->slice ? &top->lines : NULL,
			top->first->live.launch);
	top->stale = false;
}

static void stop_tracing(struct top *top)
{
	if (top->tracing)
		live_finish(&top->trace->live);
	top->tracing = false;
}

static bool trace_again(struct top *top, GError **error)
{
	g_autoptr(TopTrace) next = top_trace_create(top->argv, error);
	GPtrArray *way = top->selectors;

	if (!next)
		return false;
	stop_tracing(top);
	if (top->first->live.launch)
		top_trace_rejoin(next, launch_pid(top->first->live.launch));
	else
		top_trace_drop_ended(next);
	if (way->len)
		top_trace_narrow(next, way->pdata[way->len - 1]);
	if (!top_trace_start(next, error)) {
		top->quit = next->live.over;
		return false;
	}
	if (top->trace != top->first)
		top_trace_destroy(top->trace);
	top->trace = g_steal_pointer(&next);
	top->tracing = true;
	return true;
}

static void show_attaching(struct top *top)
{
	top->paused = false;
	show(top, NULL, NULL);
	tell(top, g_strdup("attaching..."));
	draw(top);
}

/* One level up: by choice, or because of `cause`, which is then shown. */
static bool go_back(struct top *top, const GError *cause, GError **error)
{
	g_ptr_array_set_size(top->selectors, (int)top->selectors->len - 1);
	show_attaching(top);
	if (!trace_again(top, error))
		return false;
	if (cause)
		cli_fail(cause);
	tell(top, top_screen_news(top->screen));
	return true;
}

static bool drill(struct top *top, GError **error)
{
	const struct top_line *line = top_screen_selected(top->screen, &top->lines);
	g_autoptr(GError) cause = NULL;

	if (!line || !line->region || line->region->kind != REGION_FUNCTION) {
		tell(top, g_strdup("select a function to drill into"));
		return true;
	}
	g_ptr_array_add(top->selectors, selector_for(line->region, line->namesake));
	show_attaching(top);
	return trace_again(top, &cause) || top->quit || go_back(top, cause, error);
}

static void reset(struct top *top)
{
	builder_reset(top->trace->live.builder);
	profile_destroy(slicer_take(&top->trace->slicer));
	top->paused = false;
	show(top, NULL, NULL);
}

static void choose(struct top_choices *choices, int key)
{
	if (key == 's' || key == 'S')
		choices->sort = (choices->sort + (key == 's' ? 1 : SORT_KEYS - 1)) % SORT_KEYS;
	else if (key == 't')
		choices->view = choices->view == TOP_THREADS ? TOP_REGIONS : TOP_THREADS;
	else if (key == 'c')
		choices->view = choices->view == TOP_TREE ? TOP_REGIONS : TOP_TREE;
	else if (key == 'a')
		choices->totals = !choices->totals;
}

static bool obey(struct top *top, int key, GError **error)
{
	tell(top, NULL);
	switch (key) {
	case TOP_KEY_REDRAW:
		break;
	case TOP_KEY_DRILL:
		return drill(top, error);
	case TOP_KEY_BACK:
		return !top->selectors->len || go_back(top, NULL, error);
	case 'q':
		top->quit = true;
		break;
	case 'p':
	case ' ':
		top->paused = !top->paused;
		break;
	case 'r':
		reset(top);
		break;
	default:
		choose(&top->choices, key);
		make_lines(top);
	}
	return true;
}

static void renew(struct top *top)
{
	struct top_trace *trace = top->trace;

	if (!slicer_is_due(&trace->slicer, capture_progress(trace->live.capture)))
		return;
	struct profile *slice = slicer_take(&trace->slicer);
	char *news = top_screen_news(top->screen);

	if (news)
		tell(top, news);
	if (top->paused)
		profile_destroy(slice);
	else
		show(top, slice, builder_snapshot(trace->live.builder));
}

/* Standard input is not waited for: once a terminal has hung up, it would always be ready. */
static bool step(struct top *top, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (!live_step(&top->trace->live, -1, &cause)) {
		if (top->selectors->len)
			return go_back(top, cause, error);
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	top->quit = top->trace->live.over || g_get_monotonic_time() >= top->deadline_us;
	renew(top);
	for (int key; !top->quit && (key = top_screen_key(top->screen)) != TOP_KEY_NONE;) {
		if (!obey(top, key, error))
			return false;
	}
	if (top->stale && !top->quit && top_screen_is_ready())
		draw(top);
	return true;
}

static void watch(struct top *top, GError **error)
{
	const struct output *output = &top->first->output;
	uint64_t duration_ns = top->first->target.duration_ns;

	top->deadline_us = duration_ns ? g_get_monotonic_time() + (int64_t)(duration_ns / NS_PER_US)
				       : G_MAXINT64;
	top->choices.sort = output->sort_key;
	top->choices.view = output->tree ? TOP_TREE : output->threads ? TOP_THREADS : TOP_REGIONS;
	top->screen = top_screen_open(error);
	while (top->screen && !top->quit && step(top, error))
		;
	g_clear_pointer(&top->screen, top_screen_close);
	stop_tracing(top);
	show(top, NULL, NULL);
	g_free(top->message);
}

int cmd_top(int argc, char **argv)
{
	g_autoptr(GPtrArray) selectors = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) unwritten = NULL;
	g_autoptr(TopTrace) first = top_trace_create(argv, &error);

	(void)argc;
	if (!first || !top_screen_check(&error) || !output_prepare(&first->output, NULL, &error) ||
	    !top_trace_start(first, &error))
		return cli_fail(error);
	struct top top = { argv,	 first, first, .tracing = true, .selectors = selectors,
			   .stale = true };

	watch(&top, &error);
	g_autoptr(Profile) profile = builder_snapshot(top.trace->live.builder);

	output_write(&first->output, profile, first->target.command ? stderr : stdout, &unwritten);
	if (top.trace != first) {
		live_exit(&top.trace->live, NULL);
		top_trace_destroy(top.trace);
	}
	return live_exit(&first->live, error ?: unwritten);
}
