/* What stands above the tables, and what below: all that makes their numbers less than exact. */
#include <math.h>

#include "analysis/timeline.h"
#include "export/grid.h"

/* Of skipped functions and of blind intervals, when there is a row limit. */
#define SHOWN_NOTES 5

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

void table_write_heading(FILE *out, const struct profile *profile,
			 const struct table_options *options)
{
	const struct run *run = &profile->run;

	write_line(out, options, true, "%s%s%s: %s from %s", or_empty(run->target),
		   run->host ? " on " : "", or_empty(run->host),
		   format_duration(profile->progress.time_ns).text,
		   timeline_format(profile->anchors, 0, 6).text);
	write_line(out, options, false,
		   "%s events, %s lost; probes took %s (not in INCLUSIVE or EXCLUSIVE)",
		   format_count(profile->progress.recorded).text,
		   format_count(profile->progress.lost).text,
		   format_percent(profile->progress.overhead).text);
	if (profile->windowed)
		write_line(out, options, false, "Window: %s to %s, which is %s to %s",
			   format_offset(profile->from_ns).text, format_offset(profile->to_ns).text,
			   timeline_format(profile->anchors, profile->from_ns, 6).text,
			   timeline_format(profile->anchors, profile->to_ns, 6).text);
	fputc('\n', out);
}

G_GNUC_PRINTF(2, 3) static void remark(GPtrArray *remarks, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(remarks, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

static void remark_on_sampling(GPtrArray *remarks, const GArray *rows)
{
	size_t sampled = 0;
	double needed = 0;

	for (size_t i = 0; i < rows->len; i++) {
		if (row_is_sampled(row_at(rows, i))) {
			sampled++;
			needed = MAX(needed, row_at(rows, i)->region->exact_overhead);
		}
	}
	if (sampled)
		remark(remarks, "Sampled: %s of %s regions. Their MAX is only the largest seen.",
		       format_count(sampled).text, format_count(rows->len).text);
	if (needed > 0 && needed < 0.99)
		remark(remarks, "  Any one of them alone is exact with --max-overhead %.0f%%.",
		       floor(needed * 100) + 1);
	else if (sampled)
		remark(remarks, "  They are exact with --max-overhead off.");
}

static void remark_on_note(GPtrArray *remarks, const struct note *note)
{
	if (note->kind == NOTE_SKIPPED) {
		remark(remarks, "Skipped: %s%s%s: %s", or_empty(note->name),
		       note->module ? " in " : "", or_empty(note->module), or_empty(note->text));
	} else if (note->kind == NOTE_BLIND) {
		remark(remarks, "Blind: %s%spid %d ran without probes for %s, from %s",
		       or_empty(note->module), note->module ? " in " : "", note->pid,
		       format_duration(less(note->to_ns, note->from_ns)).text,
		       format_duration(note->from_ns).text);
	} else {
		g_auto(GStrv) lines = g_strsplit(or_empty(note->text), "\n", -1);

		for (size_t i = 0; lines[i]; i++)
			remark(remarks, "%s%s", i ? "  " : "Note: ", lines[i]);
	}
}

static void remark_on_notes(GPtrArray *remarks, const GArray *notes, enum note_kind kind,
			    size_t most)
{
	size_t count = 0;

	for (size_t i = 0; i < notes->len; i++) {
		const struct note *note = &g_array_index(notes, struct note, i);

		if (note->kind == kind && count++ < most)
			remark_on_note(remarks, note);
	}
	if (count > most)
		remark(remarks, "  ... and %s more; --limit 0 shows all",
		       format_count(count - most).text);
}

void table_write_remarks(FILE *out, const struct profile *profile,
			 const struct table_options *options)
{
	g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
	size_t most = options->limit ? SHOWN_NOTES : SIZE_MAX;

	if (profile->cut_short)
		remark(remarks, "The recording is cut short: this is what it holds, up to %s.",
		       format_duration(profile->progress.time_ns).text);
	if (profile->progress.lost)
		remark(remarks,
		       "Lost: %s events, so counts and times are too low. A larger --buffer-size "
		       "helps.",
		       format_count(profile->progress.lost).text);
	remark_on_sampling(remarks, profile->tables.regions);
	for (int i = 0; i < LIMIT_KINDS; i++) {
		if (profile->limits & 1U << i)
			remark(remarks, "Limit reached: %s.", limit_texts[i].meaning);
	}
	remark_on_notes(remarks, profile->notes, NOTE_SKIPPED, most);
	remark_on_notes(remarks, profile->notes, NOTE_BLIND, most);
	remark_on_notes(remarks, profile->notes, NOTE_ADVICE, SIZE_MAX);
	if (remarks->len)
		fputc('\n', out);
	for (size_t i = 0; i < remarks->len; i++)
		write_line(out, options, false, "%s", (char *)remarks->pdata[i]);
}
