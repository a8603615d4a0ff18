/* Trace Event JSON: a complete event for each call, written as the call ends. */
#include <string.h>

#include "export/json.h"
#include "export/labels.h"
#include "export/lanes.h"
#include "model/units.h"

#define BUFFER_SIZE (1 << 18)
/* Room for all of an event but its name and its ids. */
#define EVENT_ROOM 256
/* Above every id that Linux gives: for further lanes, and ids that an earlier file has used. */
#define FIRST_MADE_UP_ID (1 << 22)

#define COPY(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))

struct trace {
	FILE *out;
	struct lanes lanes;
	GPtrArray *heads; /* by this run's region ids: an event's text up to its time, or NULL */
	GPtrArray *ids;	  /* by lane: the text of its pid and tid */
	GHashTable *pids; /* this run's, to those in the output */
	GHashTable *used_pids;
	int next_id;
	GString *buffer;
};

static void string_destroy(void *string)
{
	if (string)
		g_string_free(string, TRUE);
}

static void flush(struct trace *trace)
{
	fwrite(trace->buffer->str, 1, trace->buffer->len, trace->out);
	g_string_truncate(trace->buffer, 0);
}

static void start(struct export_job *job)
{
	struct trace *trace = job->state = g_new(struct trace, 1);

	*trace = (struct trace){
		.out = job->out,
		.heads = g_ptr_array_new_with_free_func(string_destroy),
		.ids = g_ptr_array_new_with_free_func(string_destroy),
		.pids = g_hash_table_new(NULL, NULL),
		.used_pids = g_hash_table_new(NULL, NULL),
		.next_id = FIRST_MADE_UP_ID,
		.buffer = g_string_sized_new(2 * BUFFER_SIZE),
	};
	lanes_init(&trace->lanes);
	g_string_append(trace->buffer, "{\"traceEvents\":[\n");
}

static void begin_run(void *state, const struct export_run *run)
{
	struct trace *trace = state;

	lanes_begin_run(&trace->lanes, run);
	g_ptr_array_set_size(trace->heads, 0);
	g_hash_table_remove_all(trace->pids);
}

static const GString *head_of(struct trace *trace, const struct call *call)
{
	if (call->region_id >= trace->heads->len)
		g_ptr_array_set_size(trace->heads, (int)call->region_id + 1);
	if (!trace->heads->pdata[call->region_id]) {
		g_autofree char *label = plain_label(call->region);
		g_autofree char *name = json_quote(label);
		GString *head = trace->heads->pdata[call->region_id] = g_string_new(NULL);

		g_string_printf(head, "{\"name\":%s,\"ts\":", name);
	}
	return trace->heads->pdata[call->region_id];
}

static void add_ids(struct trace *trace, const struct lane *lane)
{
	void *real = GINT_TO_POINTER(lane->pid), *shown;
	GString *ids = g_string_new(NULL);

	if (!g_hash_table_lookup_extended(trace->pids, real, NULL, &shown)) {
		shown = g_hash_table_add(trace->used_pids, real)
				? real
				: GINT_TO_POINTER(trace->next_id++);
		g_hash_table_insert(trace->pids, real, shown);
	}
	g_string_printf(ids, ",\"pid\":%d,\"tid\":%d", GPOINTER_TO_INT(shown),
			lane->number || shown != real ? trace->next_id++ : lane->tid);
	g_ptr_array_add(trace->ids, ids);
}

/* printf() would take most of the export's time. */
static char *put_microseconds(char *at, uint64_t ns)
{
	char digits[24], *end = digits + sizeof(digits), *first = end;

	for (int i = 0; i < 3; i++, ns /= 10)
		*--first = (char)('0' + ns % 10);
	*--first = '.';
	do
		*--first = (char)('0' + ns % 10);
	while (ns /= 10);
	return mempcpy(at, first, end - first);
}

static char *put_marks(char *at, const char *mark, bool clipped)
{
	at = COPY(at, ",\"args\":{");
	if (mark)
		at = stpcpy(stpcpy(COPY(at, "\"mark\":\""), mark), clipped ? "\"," : "\"");
	return stpcpy(at, clipped ? "\"clipped\":true}" : "}");
}

static void add_call(void *state, const struct call *call)
{
	struct trace *trace = state;
	struct placed_call placed = lanes_place(&trace->lanes, call);
	const char *mark =
		call_ending(call) == ENDED_RETURNED ? NULL : ending_names[call_ending(call)];

	while (trace->ids->len <= placed.lane->index)
		add_ids(trace, trace->lanes.all->pdata[trace->ids->len]);
	const GString *head = head_of(trace, call), *ids = trace->ids->pdata[placed.lane->index];
	GString *buffer = trace->buffer;
	size_t used = buffer->len;

	g_string_set_size(buffer, used + head->len + ids->len + EVENT_ROOM);
	char *at = put_microseconds(mempcpy(buffer->str + used, head->str, head->len),
				    placed.begin_ns);

	if (call->ending == ENDED_UNMEASURED)
		at = COPY(at, ",\"ph\":\"i\",\"s\":\"t\"");
	else
		at = put_microseconds(COPY(at, ",\"ph\":\"X\",\"dur\":"),
				      less(placed.end_ns, placed.begin_ns));
	at = mempcpy(at, ids->str, ids->len);
	if (mark || placed.clipped)
		at = put_marks(at, mark, placed.clipped);
	buffer->len = COPY(at, "},\n") - buffer->str;
	if (buffer->len >= BUFFER_SIZE)
		flush(trace);
}

static void write_name(FILE *out, const char *kind, const GString *ids, char *title)
{
	g_autofree char *name = json_quote(title);

	fprintf(out, "{\"name\":\"%s\",\"ph\":\"M\"%s,\"args\":{\"name\":%s}},\n", kind, ids->str,
		name);
	g_free(title);
}

static void write_names(const struct trace *trace)
{
	for (size_t i = 0; i < trace->ids->len; i++) {
		const struct lane *lane = trace->lanes.all->pdata[i];

		write_name(trace->out, "thread_name", trace->ids->pdata[i], lane_title(lane));
		if (!lane->number)
			write_name(trace->out, "process_name", trace->ids->pdata[i],
				   lane_process_title(lane));
	}
}

/* Viewers hide "otherData", so the remarks are also the arguments of an event at the start. */
static void write_facts(FILE *out, const struct profile *profile)
{
	g_auto(GStrv) marks = profile_marks(profile, 0);
	struct json_out json = { .stream = out };
	char time[32];

	*put_microseconds(time, profile->from_ns) = 0;
	fprintf(out,
		"{\"name\":\"spent: "
		"%s\",\"ph\":\"i\",\"s\":\"g\",\"ts\":%s,\"pid\":0,\"tid\":0,\"args\":",
		*marks ? "remarks" : "start", time);
	json_open(&json, NULL, '{');
	json_strings(&json, "remarks", marks);
	json_close(&json, '}');
	fputs("}],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":", out);
	json = (struct json_out){ .stream = out };
	json_open(&json, NULL, '{');
	json_run_members(&json, profile);
	json_close(&json, '}');
	fputs("}\n", out);
}

static void write_trace(struct export_job *job, const struct profile *profile)
{
	g_autofree struct trace *trace = job->state;

	if (profile) {
		flush(trace);
		write_names(trace);
		write_facts(trace->out, profile);
	}
	lanes_deinit(&trace->lanes);
	g_ptr_array_unref(trace->heads);
	g_ptr_array_unref(trace->ids);
	g_hash_table_unref(trace->pids);
	g_hash_table_unref(trace->used_pids);
	string_destroy(trace->buffer);
}

const struct exporter trace_event_exporter = {
	.name = "trace-event",
	.suffixes = ".json",
	.needs_calls = true,
	.start = start,
	.begin_run = begin_run,
	.call = add_call,
	.write = write_trace,
};
