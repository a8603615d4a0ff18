/* One page that needs nothing else: the files of page/, and the data that its scripts draw. */
#include <inttypes.h>
#include <string.h>

#include "export/fields.h"
#include "export/json.h"
#include "export/labels.h"
#include "export/sketch.h"
#include "model/text.h"

#define SHOWN_MARKS 20

/* tools/export.mk turns the files into these strings. */
static const char page_body[] =
#include "page.html.inc"
	;
static const char page_style[] =
#include "page.css.inc"
	;
static const char page_script[] =
#include "page.js.inc"
	;

static void write_text(struct json_out *json, const char *name, const char *bytes)
{
	g_autofree char *text = bytes ? text_printable(bytes) : NULL;

	json_string(json, name, text);
}

static void write_region(struct json_out *json, const struct region *region,
			 const struct region_label *label)
{
	json_open(json, NULL, '{');
	json_string(json, "label", label->text);
	if (region) {
		g_autofree char *plain = plain_label(region);

		json_string(json, "plain", label->place ? plain : NULL);
		write_text(json, "module", region->module);
		write_text(json, "file", region->file);
		json_integer(json, "line", region->line);
	}
	json_close(json, '}');
}

/* Pairs of a bucket's number and its count. */
static void write_histogram(struct json_out *json, const struct histogram *histogram)
{
	json_open(json, "histogram", '[');
	for (uint32_t i = 0; i < histogram->length; i++) {
		if (!histogram->counts[i])
			continue;
		json_integer(json, NULL, histogram->first + i);
		json_integer(json, NULL, histogram->counts[i]);
	}
	json_close(json, ']');
}

static void write_row(struct json_out *json, const struct profile *profile, const struct row *row)
{
	struct row_fields fields = row_fields(profile, row);
	g_autofree char *marks = row_marks(row);

	json_open(json, NULL, '{');
	json_integer(json, "id", row->region_id);
	json_string(json, "marks", marks);
	json_flag(json, "sampled", row_is_sampled(row));
	json_flag(json, "estimated", row->estimated);
	if (row->region->kind > REGION_SPAN) {
		const struct moments *values = row->tally.values;

		json_integer(json, "count", row->estimated_calls);
		if (values) {
			json_integer(json, "sum", values->sum);
			json_integer(json, "min", values->min);
			json_real(json, "mean", (double)values->mean);
			json_integer(json, "max", values->max);
		}
	} else {
		json_known(json, "weight", !row->counted_only, row_weight(row));
		json_integer(json, "max_at_ns", row->tally.max_at_ns);
		json_open(json, "fields", '[');
		for (size_t i = 0; i < G_N_ELEMENTS(fields.at); i++)
			json_known(json, NULL, fields.at[i].known, fields.at[i].value);
		json_close(json, ']');
		write_histogram(json, &row->tally.histogram);
	}
	json_close(json, '}');
}

static void write_part(struct json_out *json, const struct profile *profile, const char *title,
		       const struct tables *tables)
{
	const struct row *row;

	json_open(json, NULL, '{');
	write_text(json, "title", title);
	json_open(json, "rows", '[');
	for (size_t i = 0; (row = tables_row(tables, i)); i++)
		write_row(json, profile, row);
	json_close(json, ']');
	json_close(json, '}');
}

static void write_tables(struct json_out *json, const struct profile *profile)
{
	g_autoptr(GArray) labels = region_labels(profile);
	struct row_fields fields = row_fields(profile, NULL);

	json_open(json, "regions", '[');
	for (uint32_t id = 0; id < labels->len; id++) {
		if (label_at(labels, id)->text)
			write_region(json,
				     id + 1 < labels->len ? profile_region(profile, id) : NULL,
				     label_at(labels, id));
		else
			json_string(json, NULL, NULL);
	}
	json_close(json, ']');
	json_open(json, "fields", '[');
	for (size_t i = 0; i < G_N_ELEMENTS(fields.at); i++)
		json_string(json, NULL, fields.at[i].name);
	json_close(json, ']');
	json_open(json, "parts", '[');
	write_part(json, profile, "All threads", &profile->tables);
	for (size_t i = 0; profile->threads->len > 1 && i < profile->threads->len; i++) {
		const struct part *thread = &g_array_index(profile->threads, struct part, i);
		g_autofree char *title = thread_title(thread);

		write_part(json, profile, title, &thread->tables);
	}
	json_close(json, ']');
}

/* Five numbers a path: region, depth, calls, exclusive and inclusive time. */
static void write_paths(struct json_out *json, const struct profile *profile)
{
	g_autoptr(GArray) paths = call_paths(profile, MAX_PATH_DEPTH);

	json_open(json, "paths", '[');
	for (size_t i = 0; i < paths->len; i++) {
		const struct call_path *path = call_path_at(paths, i);

		fprintf(json->stream, "%s%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64, i ? "," : "",
			path->region_id, path->depth, path->own[WEIGHT_CALLS],
			path->own[WEIGHT_TIME], path->total[WEIGHT_TIME]);
	}
	json_close(json, ']');
}

/*
 * Five numbers a stroke: from the last one's beginning to its own, length, name, marks and calls.
 * Several calls add two: their time, and that of the longest.
 */
static void write_level(void *array, void *data)
{
	const GArray *level = array;
	struct json_out *json = data;
	uint64_t last_ns = 0;

	json_open(json, NULL, '[');
	for (size_t i = 0; i < level->len; i++) {
		const struct stroke *stroke = &g_array_index(level, struct stroke, i);

		fprintf(json->stream, "%s%" PRId64 ",%" PRIu64 ",%u,%u,%" PRIu64, i ? "," : "",
			(int64_t)(stroke->begin_ns - last_ns),
			less(stroke->end_ns, stroke->begin_ns), stroke->name, stroke->marks,
			stroke->calls);
		if (stroke->calls > 1)
			fprintf(json->stream, ",%" PRIu64 ",%" PRIu64, stroke->busy_ns,
				stroke->longest_ns);
		last_ns = stroke->begin_ns;
	}
	json_close(json, ']');
}

static void write_lane(struct json_out *json, const struct lane *lane, GPtrArray *levels)
{
	g_autofree char *process = lane_process_title(lane);

	json_open(json, NULL, '{');
	write_text(json, "thread", lane->thread_name ?: "");
	json_string(json, "process", process);
	json_integer(json, "run", lane->run);
	json_integer(json, "pid", lane->pid);
	json_integer(json, "tid", lane->tid);
	json_integer(json, "number", lane->number);
	json_open(json, "levels", '[');
	g_ptr_array_foreach(levels, write_level, json);
	json_close(json, ']');
	json_close(json, '}');
}

static void write_timeline(struct json_out *json, const struct sketch *sketch)
{
	json_open(json, "timeline", '{');
	json_integer(json, "grain_ns", sketch->grain_ns);
	json_integer(json, "omitted", sketch->omitted);
	json_open(json, "names", '[');
	for (size_t i = 0; i < sketch->names->len; i++)
		json_string(json, NULL, sketch->names->pdata[i]);
	json_close(json, ']');
	json_open(json, "lanes", '[');
	for (size_t i = 0; i < sketch->levels->len; i++) {
		if (((GPtrArray *)sketch->levels->pdata[i])->len)
			write_lane(json, sketch->lanes.all->pdata[i], sketch->levels->pdata[i]);
	}
	json_close(json, ']');
	json_close(json, '}');
}

/* JSON has "<" only in strings, where it must not be able to end the script element. */
static ssize_t write_escaped(void *out, const char *bytes, size_t size)
{
	const char *end = bytes + size, *bracket;

	for (; (bracket = memchr(bytes, '<', end - bytes)); bytes = bracket + 1) {
		fwrite(bytes, 1, bracket - bytes, out);
		fputs("\\u003c", out);
	}
	fwrite(bytes, 1, end - bytes, out);
	return (ssize_t)size;
}

static void write_data(FILE *out, const struct profile *profile, const struct sketch *sketch)
{
	g_auto(GStrv) marks = profile_marks(profile, SHOWN_MARKS);
	struct json_out json = {
		.stream = fopencookie(out, "w", (cookie_io_functions_t){ .write = write_escaped }),
	};

	json_open(&json, NULL, '{');
	json_run_members(&json, profile);
	json_strings(&json, "remarks", marks);
	write_tables(&json, profile);
	write_paths(&json, profile);
	write_timeline(&json, sketch);
	json_close(&json, '}');
	fclose(json.stream);
}

/* The policy lets the browser run this one script, and fetch nothing. */
static void write_head(FILE *out)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	uint8_t digest[32];
	size_t size = sizeof(digest);

	g_checksum_update(checksum, (const guchar *)page_script, sizeof(page_script) - 1);
	g_checksum_get_digest(checksum, digest, &size);
	g_autofree char *hash = g_base64_encode(digest, size);

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>spent</title>\n<style>\n%s</style>\n",
		hash, page_style);
}

static void start(struct export_job *job)
{
	job->state = sketch_create();
}

static void write_html(struct export_job *job, const struct profile *profile)
{
	if (profile) {
		write_head(job->out);
		fprintf(job->out, "%s<script id=\"data\" type=\"application/json\">", page_body);
		write_data(job->out, profile, job->state);
		fprintf(job->out, "</script>\n<script>%s</script>\n</html>\n", page_script);
	}
	sketch_destroy(job->state);
}

const struct exporter html_exporter = {
	.name = "html",
	.suffixes = ".html .htm",
	.start = start,
	.begin_run = sketch_begin_run,
	.call = sketch_add,
	.write = write_html,
};
