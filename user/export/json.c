#include "export/json.h"

#include <inttypes.h>

#include "analysis/timeline.h"

G_GNUC_PRINTF(3, 4)
static void json_printf(struct json_out *json, const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	json_string(json, name, text);
}

void json_region_members(struct json_out *json, const struct region *region)
{
	json_string(json, "name", region->name);
	json_string(json, "module", region->module);
	json_string(json, "file", region->file);
	json_known(json, "line", region->line, region->line);
	json_string(json, "group", region->group);
	json_string(json, "key", region->key);
}

static void write_identity(struct json_out *json, const struct row *row)
{
	const struct region *region = row->region;

	json_region_members(json, region);
	json_integer(json, "region_id", row->region_id);
	if (region->kind > REGION_SPAN)
		return;
	json_string(json, "kind", region->kind == REGION_SPAN ? "span" : "function");
	json_strings(json, "aliases", region->aliases);
	json_string(json, "build_id", region->build_id);
	if (region->address)
		json_printf(json, "address", "0x%" PRIx64, region->address);
	else
		json_string(json, "address", NULL);
	json_flag(json, "inlined", region->inlined);
}

static void write_moments(struct json_out *json, const struct moments *moments)
{
	json_integer(json, "count", moments->count);
	json_integer(json, "sum", moments->sum);
	json_integer(json, "min", moments->min);
	json_integer(json, "max", moments->max);
	json_real(json, "mean", (double)moments->mean);
	json_real(json, "stddev", moments_stddev(moments));
}

static void write_spread(struct json_out *json, const char *name, const struct moments *spread)
{
	if (!spread->count)
		return;
	json_open(json, name, '{');
	write_moments(json, spread);
	json_close(json, '}');
}

static void write_histogram(struct json_out *json, const struct histogram *histogram)
{
	json_open(json, "histogram", '[');
	for (uint32_t i = 0; i < histogram->length; i++) {
		if (!histogram->counts[i])
			continue;
		json_open(json, NULL, '[');
		json_integer(json, NULL, histogram_low(histogram->first + i));
		json_integer(json, NULL, histogram->counts[i]);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void write_times(struct json_out *json, const struct row *row, bool cpu_time)
{
	const struct tally *tally = &row->tally;
	bool timed = !row->counted_only, split = timed && cpu_time && !tally->cpu_unknown;

	json_known(json, "inclusive_ns", timed, tally->inclusive.wall_ns);
	json_known(json, "exclusive_ns", timed, tally->exclusive.wall_ns);
	json_known(json, "net_inclusive_ns", timed, row->net_inclusive_ns);
	json_known(json, "net_exclusive_ns", timed, row->net_exclusive_ns);
	json_known(json, "probe_ns", timed, tally->exclusive.cost_ns);
	json_flag(json, "mostly_probe_cost", row_is_mostly_probe_cost(row));
	json_known(json, "cpu_ns", split, times_cpu(tally->inclusive));
	json_known(json, "runnable_ns", split, tally->inclusive.runnable_ns);
	json_known(json, "blocked_ns", split, tally->inclusive.blocked_ns);
	json_known(json, "user_ns", split, tally->inclusive.user_ns);
	json_known(json, "system_ns", split, tally->inclusive.system_ns);
	json_known(json, "exclusive_cpu_ns", split, times_cpu(tally->exclusive));
	json_known(json, "exclusive_runnable_ns", split, tally->exclusive.runnable_ns);
	json_known(json, "exclusive_blocked_ns", split, tally->exclusive.blocked_ns);
}

static void write_durations(struct json_out *json, const struct row *row)
{
	const struct tally *tally = &row->tally;

	json_integer(json, "ended", tally->ended);
	json_known(json, "ended_ns", tally->ended, tally->ended_ns);
	json_known(json, "last_ns", tally->ended, tally->last_ns);
	json_known(json, "min_ns", tally->ended, tally->min_ns);
	json_known(json, "mean_ns", tally->ended, tally_mean(tally));
	json_known(json, "max_ns", tally->ended, tally->max_ns);
	json_known(json, "max_at_ns", tally->ended, tally->max_at_ns);
	json_known(json, "stddev_ns", tally->ended, tally_stddev(tally));
	json_known(json, "p50_ns", tally->ended, row->p50_ns);
	json_known(json, "p90_ns", tally->ended, row->p90_ns);
	json_known(json, "p99_ns", tally->ended, row->p99_ns);
}

static void write_region(struct json_out *json, const struct row *row, bool cpu_time)
{
	const struct tally *tally = &row->tally;

	json_integer(json, "calls", tally->calls);
	json_integer(json, "open", tally->open);
	json_integer(json, "unwound", tally->unwound);
	json_integer(json, "unmeasured", tally->unmeasured);
	json_integer(json, "unmatched", tally->unmatched);
	json_integer(json, "crossed", tally->crossed);
	json_flag(json, "counted_only", row->counted_only);
	write_times(json, row, cpu_time);
	write_durations(json, row);
	json_flag(json, "estimated", row->estimated);
	json_flag(json, "rough", row->rough);
	json_integer(json, "estimated_calls", row->estimated_calls);
	json_known(json, "estimated_inclusive_ns", !row->counted_only, row->estimated_inclusive_ns);
	json_known(json, "estimated_exclusive_ns", !row->counted_only, row->estimated_exclusive_ns);
	if (row_is_sampled(row) && row->region->exact_overhead > 0)
		json_real(json, "exact_overhead", row->region->exact_overhead);
	else
		json_string(json, "exact_overhead", NULL);
}

static void write_rows(struct json_out *json, const char *name, const GArray *rows,
		       const struct profile *profile)
{
	json_open(json, name, '[');
	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = row_at(rows, i);

		json_open(json, NULL, '{');
		write_identity(json, row);
		if (row->region->kind <= REGION_SPAN) {
			write_region(json, row, profile->run.cpu_time);
		} else {
			if (row->tally.values)
				write_moments(json, row->tally.values);
			else
				json_integer(json, "count", row->tally.calls);
			json_integer(json, "estimated_count", row->estimated_calls);
		}
		json_real(json, "coverage", row->coverage);
		write_spread(json, "thread_spread", &row->thread_spread);
		write_spread(json, "file_spread", &row->file_spread);
		if (rows == profile->tables.regions)
			write_histogram(json, &row->tally.histogram);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_tables(struct json_out *json, const struct tables *tables,
			 const struct profile *profile)
{
	write_rows(json, "regions", tables->regions, profile);
	write_rows(json, "counters", tables->counters, profile);
	write_rows(json, "values", tables->values, profile);
}

static void write_parts(struct json_out *json, const char *name, const GArray *parts,
			const struct profile *profile)
{
	json_open(json, name, '[');
	for (size_t i = 0; i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);

		json_open(json, NULL, '{');
		json_integer(json, "pid", part->pid);
		json_string(json, "name", part->name);
		if (parts == profile->threads) {
			json_integer(json, "tid", part->tid);
			json_string(json, "process_name", part->process_name);
			json_integer(json, "folded", part->folded);
		}
		if (part->host)
			json_string(json, "host", part->host);
		write_tables(json, &part->tables, profile);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void json_write_tree(struct json_out *json, const struct profile *profile)
{
	json_open(json, "tree", '[');
	for (size_t i = 0; i < profile->tree->len; i++) {
		const struct node *node = &g_array_index(profile->tree, struct node, i);
		const struct region *region = profile_region(profile, node->region_id);
		bool timed = !region->counted_only;

		json_open(json, NULL, '{');
		json_integer(json, "id", i);
		json_known(json, "parent", node->parent != NO_NODE, node->parent);
		json_string(json, "name", region->name);
		if (region->key)
			json_string(json, "key", region->key);
		json_integer(json, "region_id", node->region_id);
		json_integer(json, "calls", node->calls);
		if (node->unmeasured)
			json_integer(json, "unmeasured", node->unmeasured);
		json_known(json, "inclusive_ns", timed, node->inclusive_ns);
		json_known(json, "exclusive_ns", timed, node->exclusive_ns);
		json_known(json, "net_exclusive_ns", timed, node->net_exclusive_ns);
		if (node->estimated_exclusive_ns != node->net_exclusive_ns)
			json_integer(json, "estimated_exclusive_ns", node->estimated_exclusive_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_note(struct json_out *json, const struct note *note)
{
	if (note->kind == NOTE_ADVICE) {
		json_string(json, NULL, note->text ? note->text : "");
		return;
	}
	json_open(json, NULL, '{');
	if (note->kind == NOTE_SKIPPED)
		json_string(json, "name", note->name);
	json_string(json, "module", note->module);
	json_string(json, "reason", note->text);
	if (note->kind == NOTE_BLIND) {
		json_integer(json, "pid", note->pid);
		json_integer(json, "from_ns", note->from_ns);
		json_integer(json, "to_ns", note->to_ns);
	}
	json_close(json, '}');
}

static void write_notes(struct json_out *json, const char *name, const GArray *notes,
			enum note_kind kind)
{
	json_open(json, name, '[');
	for (size_t i = 0; i < notes->len; i++) {
		if (g_array_index(notes, struct note, i).kind == kind)
			write_note(json, &g_array_index(notes, struct note, i));
	}
	json_close(json, ']');
}

static void write_clock(struct json_out *json, const struct profile *profile)
{
	const struct anchor *start = &profile->run.anchor;

	json_open(json, "clock", '{');
	json_string(json, "start_utc", format_moment(start->unix_ns, 0, 9).text);
	json_printf(json, "start_unix_ns", "%" PRId64, start->unix_ns);
	json_printf(json, "start_monotonic_ns", "%" PRIu64, profile->run.start_monotonic_ns);
	json_integer(json, "uncertainty_ns", start->uncertainty_ns);
	json_integer(json, "utc_offset_s", start->utc_offset_s);
	json_open(json, "steps", '[');
	for (size_t i = 1; i < profile->anchors->len; i++) {
		const struct anchor *anchor = &g_array_index(profile->anchors, struct anchor, i);

		json_open(json, NULL, '{');
		json_integer(json, "time_ns", anchor->time_ns);
		json_printf(json, "unix_ns", "%" PRId64, anchor->unix_ns);
		json_integer(json, "utc_offset_s", anchor->utc_offset_s);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void write_window(struct json_out *json, const struct profile *profile)
{
	if (!profile->windowed) {
		json_string(json, "window", NULL);
		return;
	}
	json_open(json, "window", '{');
	json_integer(json, "from_ns", profile->from_ns);
	json_integer(json, "to_ns", profile->to_ns);
	json_integer(json, "of_ns", profile->progress.time_ns);
	json_string(json, "from_utc", timeline_utc(profile->anchors, profile->from_ns).text);
	json_string(json, "to_utc", timeline_utc(profile->anchors, profile->to_ns).text);
	json_close(json, '}');
}

void json_run_members(struct json_out *json, const struct profile *profile)
{
	json_string(json, "host", profile->run.host);
	json_string(json, "target", profile->run.target);
	write_clock(json, profile);
	write_window(json, profile);
	json_integer(json, "duration_ns", profile->to_ns - profile->from_ns);
	json_real(json, "overhead", profile->progress.overhead);
	if (profile->run.max_overhead > 0)
		json_real(json, "max_overhead", profile->run.max_overhead);
	else
		json_string(json, "max_overhead", NULL);
	json_open(json, "events", '{');
	json_integer(json, "recorded", profile->progress.recorded);
	json_integer(json, "lost", profile->progress.lost);
	json_close(json, '}');
	json_flag(json, "cpu_time", profile->run.cpu_time);
	json_flag(json, "cut_short", profile->cut_short);
	json_integer(json, "files", profile->files);
	json_open(json, "limits", '[');
	for (int i = 0; i < LIMIT_KINDS; i++) {
		if (profile->limits & 1U << i)
			json_string(json, NULL, limit_texts[i].name);
	}
	json_close(json, ']');
}

void json_summary_members(struct json_out *json, const struct profile *profile)
{
	json_string(json, "format", "spent-summary");
	json_integer(json, "version", 1);
	json_run_members(json, profile);
	write_tables(json, &profile->tables, profile);
	write_parts(json, "threads", profile->threads, profile);
	write_parts(json, "processes", profile->processes, profile);
	json_write_tree(json, profile);
	write_notes(json, "skipped", profile->notes, NOTE_SKIPPED);
	write_notes(json, "blind", profile->notes, NOTE_BLIND);
	write_notes(json, "notes", profile->notes, NOTE_ADVICE);
}

void json_write_summary(FILE *out, const struct profile *profile, bool one_line)
{
	struct json_out json = { .stream = out, .line_depth = one_line ? 0 : 2 };

	json_open(&json, NULL, '{');
	json_summary_members(&json, profile);
	json_close(&json, '}');
}
