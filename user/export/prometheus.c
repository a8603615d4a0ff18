#include "export/prometheus.h"

#include <inttypes.h>
#include <string.h>

#include "export/exporter.h"
#include "export/fields.h"
#include "export/labels.h"
#include "model/error.h"
#include "model/text.h"
#include "model/units.h"

/* Every histogram has all the buckets between these, or a sum over hosts would be wrong. */
#define LEAST_BOUND_NS (UINT64_C(1) << 8)
#define GREATEST_BOUND_NS (UINT64_C(1) << 36)

struct exposition {
	FILE *out;
	const struct profile *profile;
	GArray *peaks;
	GString *target;    /* the label of every series: files of several tracers must not clash */
	GPtrArray *regions; /* the labels of each, by id */
};

bool parse_buckets(const char *text, unsigned *buckets, GError **error)
{
	guint64 count = DEFAULT_BUCKETS;

	if ((text && !g_ascii_string_to_unsigned(text, 10, 1, 1 << HISTOGRAM_BITS, &count, NULL)) ||
	    count & (count - 1))
		return fail(error, ERROR_USAGE, "--buckets takes 1, 2, 4, 8, 16 or 32, not '%s'",
			    text);
	*buckets = count;
	return true;
}

static void add_label(GString *labels, const char *name, const char *bytes)
{
	g_autofree char *printable = text_printable(bytes);
	g_autoptr(GString) value = g_string_new(printable);

	g_string_replace(value, "\\", "\\\\", 0);
	g_string_replace(value, "\"", "\\\"", 0);
	if (value->len)
		g_string_append_printf(labels, "%s%s=\"%s\"", labels->len ? "," : "", name,
				       value->str);
}

static void label_regions(struct exposition *text)
{
	g_autoptr(GArray) names = region_labels(text->profile);

	for (uint32_t id = 0; id < text->profile->regions->len; id++) {
		const struct region *region = profile_region(text->profile, id);
		GString *labels = g_string_new(text->target->str);

		if (region) {
			add_label(labels, "region", *region->name ? region->name : "(unnamed)");
			add_label(labels, "key", region->key);
			add_label(labels, "module", region->module);
			add_label(labels, "place", label_at(names, id)->place);
		}
		g_ptr_array_add(text->regions, g_string_free(labels, FALSE));
	}
}

static const char *labels_of(const struct exposition *text, const struct row *row)
{
	return text->regions->pdata[row->region_id];
}

static void write_family(FILE *out, const char *name, const char *type, const char *meaning)
{
	fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, meaning, name, type);
}

static struct quantity seconds(uint64_t ns)
{
	struct quantity number;

	g_snprintf(number.text, sizeof(number.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
		   ns % NS_PER_S);
	return number;
}

static char *begin_field(FILE *out, const struct field *field)
{
	bool total = field->type == FIELD_TOTAL, time = g_str_has_suffix(field->name, "_ns");
	char *name = g_strdup_printf("spent_%.*s%s%s", (int)strlen(field->name) - (time ? 3 : 0),
				     field->name, time ? "_seconds" : "", total ? "_total" : "");

	write_family(out, name, total ? "counter" : "gauge", field->meaning);
	return name;
}

static void write_field(FILE *out, const char *name, const char *labels, const struct field *field)
{
	if (g_str_has_suffix(field->name, "_ns"))
		fprintf(out, "%s{%s} %s\n", name, labels, seconds(field->value).text);
	else
		fprintf(out, "%s{%s} %" PRIu64 "\n", name, labels, field->value);
}

static void write_run(const struct exposition *text)
{
	struct run_fields run = run_fields(text->profile);

	for (size_t i = 0; i < G_N_ELEMENTS(run.at); i++) {
		g_autofree char *name = begin_field(text->out, &run.at[i]);

		write_field(text->out, name, text->target->str, &run.at[i]);
	}
	write_family(text->out, "spent_overhead_ratio", "gauge",
		     "The largest share of the run that probes took from one thread");
	fprintf(text->out, "spent_overhead_ratio{%s} %.6g\n", text->target->str,
		text->profile->progress.overhead);
}

static uint64_t hold_peak(GArray *peaks, size_t index, uint64_t value)
{
	g_array_set_size(peaks, MAX(peaks->len, index + 1));
	uint64_t *peak = &g_array_index(peaks, uint64_t, index);

	return *peak = MAX(*peak, value);
}

static void write_column(const struct exposition *text, size_t column)
{
	const GArray *rows = text->profile->tables.regions;
	g_autofree char *name = NULL;

	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = row_at(rows, i);
		struct row_fields fields = row_fields(text->profile, row);
		struct field *field = &fields.at[column];

		if (!field->known || field->type == FIELD_STATISTIC)
			continue;
		if (!name)
			name = begin_field(text->out, field);
		if (text->peaks && field->type == FIELD_TOTAL)
			field->value = hold_peak(text->peaks,
						 row->region_id * G_N_ELEMENTS(fields.at) + column,
						 field->value);
		write_field(text->out, name, labels_of(text, row), field);
	}
}

static void write_histogram(const struct exposition *text, const struct row *row, unsigned buckets)
{
	const struct histogram *histogram = &row->tally.histogram;
	const char *labels = labels_of(text, row);
	uint64_t below = 0;
	uint32_t next = 0;

	for (uint32_t end = histogram_bucket(LEAST_BOUND_NS);
	     end <= histogram_bucket(GREATEST_BOUND_NS); end += (1 << HISTOGRAM_BITS) / buckets) {
		while (next < histogram->length && histogram->first + next < end)
			below += histogram->counts[next++];
		fprintf(text->out, "spent_call_seconds_bucket{%s,le=\"%s\"} %" PRIu64 "\n", labels,
			seconds(histogram_high(end - 1)).text, below);
	}
	fprintf(text->out, "spent_call_seconds_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", labels,
		row->tally.ended);
	fprintf(text->out, "spent_call_seconds_sum{%s} %s\n", labels,
		seconds(row->tally.ended_ns).text);
	fprintf(text->out, "spent_call_seconds_count{%s} %" PRIu64 "\n", labels, row->tally.ended);
}

static void write_coverage(const struct exposition *text, const char *name, const GArray *rows)
{
	if (rows->len)
		write_family(text->out, name, "gauge",
			     "The share of the run in which it was traced: below 1 if sampled");
	for (size_t i = 0; i < rows->len; i++)
		fprintf(text->out, "%s{%s} %.6g\n", name, labels_of(text, row_at(rows, i)),
			row_at(rows, i)->coverage);
}

static void write_statistics(const struct exposition *text)
{
	const struct tables *tables = &text->profile->tables;

	if (tables->counters->len)
		write_family(text->out, "spent_counted_total", "counter", "A counter's count");
	for (size_t i = 0; i < tables->counters->len; i++)
		fprintf(text->out, "spent_counted_total{%s} %" PRIu64 "\n",
			labels_of(text, row_at(tables->counters, i)),
			row_at(tables->counters, i)->tally.calls);
	write_coverage(text, "spent_counted_coverage_ratio", tables->counters);
	if (tables->values->len)
		write_family(text->out, "spent_value", "summary", "The samples of a value");
	for (size_t i = 0; i < tables->values->len; i++) {
		const struct row *row = row_at(tables->values, i);
		const struct moments *values = row->tally.values;

		if (values)
			fprintf(text->out,
				"spent_value_sum{%s} %.0Lf\nspent_value_count{%s} %" PRIu64 "\n",
				labels_of(text, row), (long double)values->sum,
				labels_of(text, row), values->count);
	}
	write_coverage(text, "spent_value_coverage_ratio", tables->values);
}

void prometheus_write(FILE *out, const struct profile *profile, unsigned buckets, GArray *peaks)
{
	g_autoptr(GPtrArray) regions = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) target = g_string_new(NULL);
	struct exposition text = { out, profile, peaks, target, regions };
	const GArray *rows = profile->tables.regions;

	add_label(target, "target", profile->run.target);
	label_regions(&text);
	write_run(&text);
	for (size_t i = 0; i < sizeof(struct row_fields) / sizeof(struct field); i++)
		write_column(&text, i);
	write_coverage(&text, "spent_coverage_ratio", rows);
	write_family(out, "spent_call_seconds", "histogram", "The durations of ended calls");
	for (size_t i = 0; i < rows->len; i++) {
		if (!row_at(rows, i)->counted_only)
			write_histogram(&text, row_at(rows, i), buckets);
	}
	write_statistics(&text);
}

static void write_prometheus(struct export_job *job, const struct profile *profile)
{
	prometheus_write(job->out, profile, job->buckets, NULL);
}

const struct exporter prometheus_exporter = {
	.name = "prometheus",
	.suffixes = ".prom",
	.write = write_prometheus,
};
