#include "export/diff_view.h"

#include <stdlib.h>

#include "analysis/timeline.h"
#include "export/grid.h"
#include "export/json.h"

static const char *status_of(const struct change *change)
{
	return !change->old.present ? "new" : !change->new.present ? "vanished" : "both";
}

/* A cause is named if it explains at least a quarter of the change. */
static const char *cause_of(const struct change *change)
{
	int64_t size = llabs(change->exclusive_ns);
	bool up = change->exclusive_ns > 0;
	bool calls = (up ? change->from_calls_ns : -change->from_calls_ns) >= size / 4;
	bool speed = (up ? change->from_speed_ns : -change->from_speed_ns) >= size / 4;

	if (!change->old.present || !change->new.present)
		return status_of(change);
	if (!size)
		return change_is_timed(change) ? "same" : "not timed";
	if (calls && speed)
		return up ? "more, slower calls" : "fewer, faster calls";
	if (calls)
		return up ? "more calls" : "fewer calls";
	return up ? "slower calls" : "faster calls";
}

static char *signed_duration(int64_t ns, bool estimated)
{
	return g_strconcat(estimated ? "~" : "", ns < 0 ? "-" : "+",
			   format_duration(llabs(ns)).text, NULL);
}

static char *growth(uint64_t old, uint64_t new)
{
	double share = ((double)new - (double)old) / (double)old;

	return old ? g_strconcat(share < 0 ? "" : "+", format_percent(share).text, NULL)
		   : g_strdup("-");
}

static void add_change(struct grid *grid, const struct change *change)
{
	const struct side *old = &change->old, *new = &change->new;
	bool timed = change_is_timed(change), estimated = old->estimated || new->estimated;
	g_autofree char *label = region_label(change->region);
	g_autofree char *marks =
		g_strdup_printf("(%s%s)", cause_of(change), change->fails ? "; FAILS" : "");
	g_autofree char *delta = signed_duration(change->exclusive_ns, estimated);
	g_autofree char *percent = growth(old->exclusive_ns, new->exclusive_ns);

	grid_line(grid, "", label, marks);
	grid_cell(grid, timed ? delta : "-", change->exclusive_ns > 0 ? "red" : "green");
	grid_cell(grid, timed ? percent : "-", change->fails ? "bold" : NULL);
	grid_cell(grid, old->timed ? format_duration(old->exclusive_ns).text : "-", NULL);
	grid_cell(grid, new->timed ? format_duration(new->exclusive_ns).text : "-", NULL);
	grid_cell(grid, format_count(old->calls).text, NULL);
	grid_cell(grid, format_count(new->calls).text, NULL);
}

static void write_side(FILE *out, const struct table_options *options, const char *title,
		       const struct profile *profile)
{
	write_line(out, options, false, "%s: %s, %s from %s%s%s", title,
		   profile->run.target ? profile->run.target : "",
		   format_duration(profile->to_ns - profile->from_ns).text,
		   timeline_format(profile->anchors, profile->from_ns, 6).text,
		   profile->cut_short ? "; cut short" : "",
		   profile->progress.lost ? "; events were lost, so its numbers are too low" : "");
	if (profile->windowed)
		write_line(out, options, false, "  Window: %s to %s",
			   format_offset(profile->from_ns).text,
			   format_offset(profile->to_ns).text);
}

static void write_verdict(FILE *out, const struct diff *diff, const struct table_options *options)
{
	struct quantity limit = format_percent(diff->fail_above);

	fputc('\n', out);
	if (!diff_fails(diff))
		write_line(out, options, true, "Passed: nothing that matters grew by more than %s.",
			   limit.text);
	if (diff->total_fails)
		write_line(out, options, true, "Failed: the total grew by more than %s.",
			   limit.text);
	if (diff->failures)
		write_line(out, options, true, "Failed: %zu region%s grew by more than %s.",
			   diff->failures, diff->failures > 1 ? "s" : "", limit.text);
}

void diff_write_table(FILE *out, const struct diff *diff, const struct table_options *options)
{
	static const char *const titles[] = {
		"CHANGE", "BY", "OLD", "NEW", "OLD CALLS", "NEW CALLS"
	};
	struct grid *grid = grid_create(options, "REGION");
	g_autofree char *total = growth(diff->old_total_ns, diff->new_total_ns);
	size_t hidden = 0;

	write_side(out, options, "Old", diff->old);
	write_side(out, options, "New", diff->new);
	write_line(out, options, true, "Exclusive time went from %s to %s (%s)",
		   format_duration(diff->old_total_ns).text,
		   format_duration(diff->new_total_ns).text, total);
	fputc('\n', out);
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		grid_column(grid, titles[i]);
	for (size_t i = 0; i < diff->changes->len; i++) {
		if (!options->limit || i < options->limit || change_at(diff, i)->fails)
			add_change(grid, change_at(diff, i));
		else
			hidden++;
	}
	grid_write(grid, out);
	write_omission(out, hidden);
	if (diff->gated)
		write_verdict(out, diff, options);
}

static void json_side(struct json_out *json, const char *name, const struct side *side)
{
	if (!side->present) {
		json_string(json, name, NULL);
		return;
	}
	json_open(json, name, '{');
	json_integer(json, "calls", side->calls);
	json_known(json, "exclusive_ns", side->timed, side->exclusive_ns);
	json_known(json, "inclusive_ns", side->timed, side->inclusive_ns);
	json_flag(json, "estimated", side->estimated);
	json_close(json, '}');
}

static void json_run(struct json_out *json, const char *name, const struct profile *profile,
		     uint64_t total_ns)
{
	json_open(json, name, '{');
	json_run_members(json, profile);
	json_integer(json, "exclusive_ns", total_ns);
	json_close(json, '}');
}

void diff_write_json(FILE *out, const struct diff *diff)
{
	struct json_out json = { .stream = out, .line_depth = 2 };

	json_open(&json, NULL, '{');
	json_string(&json, "format", "spent-diff");
	json_integer(&json, "version", 1);
	json_flag(&json, "failed", diff_fails(diff));
	json_flag(&json, "total_fails", diff->total_fails);
	json_run(&json, "old", diff->old, diff->old_total_ns);
	json_run(&json, "new", diff->new, diff->new_total_ns);
	json_open(&json, "regions", '[');
	for (size_t i = 0; i < diff->changes->len; i++) {
		const struct change *change = change_at(diff, i);
		bool timed = change_is_timed(change);

		json_open(&json, NULL, '{');
		json_region_members(&json, change->region);
		json_string(&json, "status", status_of(change));
		json_string(&json, "cause", cause_of(change));
		json_known(&json, "change_ns", timed, change->exclusive_ns);
		json_known(&json, "from_calls_ns", timed, change->from_calls_ns);
		json_known(&json, "from_speed_ns", timed, change->from_speed_ns);
		json_flag(&json, "fails", change->fails);
		json_side(&json, "old", &change->old);
		json_side(&json, "new", &change->new);
		json_close(&json, '}');
	}
	json_close(&json, ']');
	json_close(&json, '}');
}
