/* CSV as RFC 4180 has it: a row for each region, counter and value, with unknown numbers empty. */
#include <inttypes.h>
#include <string.h>

#include "export/exporter.h"
#include "export/fields.h"
#include "export/json_out.h"
#include "model/text.h"

/* A spreadsheet runs a cell that starts like a formula, in quotes or not. */
static void write_text(FILE *out, const char *bytes)
{
	g_autofree char *printable = text_printable(bytes);
	g_autoptr(GString) text = g_string_new(printable);
	char first = printable[strspn(printable, " ")];

	if (first && strchr("=+-@", first))
		g_string_prepend_c(text, '\'');
	g_string_replace(text, "\"", "\"\"", 0);
	fprintf(out, text->len ? "\"%s\"," : "%s,", text->str);
}

static void write_fields(FILE *out, const struct field *fields, size_t count, bool names)
{
	for (size_t i = 0; i < count; i++) {
		fputc(',', out);
		if (names)
			fputs(fields[i].name, out);
		else if (fields[i].known)
			fprintf(out, "%" PRIu64, fields[i].value);
	}
}

/* With `row` NULL, the headings. */
static void end_line(FILE *out, const struct profile *profile, const struct run_fields *run,
		     const struct row *row)
{
	struct row_fields fields = row_fields(profile, row);

	write_fields(out, fields.at, G_N_ELEMENTS(fields.at), !row);
	if (!row) {
		fputs(",coverage,count,sum,min,max", out);
	} else if (row->region->kind <= REGION_SPAN) {
		fprintf(out, ",%.15g,,,,", row->coverage);
	} else if (!row->tally.values) {
		fprintf(out, ",%.15g,%" PRIu64 ",,,", row->coverage, row->tally.calls);
	} else {
		const struct moments *values = row->tally.values;

		fprintf(out, ",%.15g,%" PRIu64 ",", row->coverage, values->count);
		json_integer(&(struct json_out){ .stream = out }, NULL, values->sum);
		fprintf(out, ",%" PRId64 ",%" PRId64, values->min, values->max);
	}
	write_fields(out, run->at, G_N_ELEMENTS(run->at), !row);
	fputs("\r\n", out);
}

static void write_identity(FILE *out, const struct profile *profile, const struct part *thread,
			   const struct region *region)
{
	static const char *const kinds[] = { "function", "span", "counter", "value" };

	if (thread) {
		write_text(out, thread->host ?: profile->run.host);
		fprintf(out, "%d,%d,", thread->pid, thread->tid);
		write_text(out, thread->name);
	}
	write_text(out, region->name);
	write_text(out, region->key);
	write_text(out, region->module);
	write_text(out, region->group);
	write_text(out, region->file);
	if (region->line)
		fprintf(out, "%u", region->line);
	fprintf(out, ",%s", kinds[region->kind]);
}

static void write_tables(FILE *out, const struct profile *profile, const struct run_fields *run,
			 const struct part *thread)
{
	const struct tables *tables = thread ? &thread->tables : &profile->tables;
	const struct row *row;

	for (size_t i = 0; (row = tables_row(tables, i)); i++) {
		write_identity(out, profile, thread, row->region);
		end_line(out, profile, run, row);
	}
}

static void write_csv(struct export_job *job, const struct profile *profile)
{
	struct run_fields run = run_fields(profile);

	fprintf(job->out, "%sname,key,module,group,file,line,kind",
		job->threads ? "host,pid,tid,thread," : "");
	end_line(job->out, profile, &run, NULL);
	if (!job->threads)
		write_tables(job->out, profile, &run, NULL);
	for (size_t i = 0; job->threads && i < profile->threads->len; i++)
		write_tables(job->out, profile, &run,
			     &g_array_index(profile->threads, struct part, i));
}

const struct exporter csv_exporter = { .name = "csv", .suffixes = ".csv", .write = write_csv };
