#include "export/summary_reader.h"

#include <math.h>
#include <string.h>

#include "analysis/timeline.h"
#include "export/json_in.h"
#include "model/error.h"
#include "store/format.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static uint32_t read_region(struct json_in *in, struct profile *profile, json_object *object,
			    enum region_kind kind)
{
	uint64_t id = json_get_count(in, object, "region_id");

	json_expect(in, json_member(in, object, "region_id", json_type_int) && id < MAX_REGION_IDS,
		    "region_id");
	id %= MAX_REGION_IDS;
	if (id < profile->regions->len && profile_region(profile, id))
		return id;
	g_autoptr(GPtrArray) aliases = g_ptr_array_new();
	const char *address = json_get_string(in, object, "address");

	json_each(in, alias, object, "aliases")
	{
		g_ptr_array_add(aliases, (char *)json_object_get_string(alias));
	}
	g_ptr_array_add(aliases, NULL);
	struct region region = {
		.name = json_get_text(in, object, "name"),
		.aliases = (char **)aliases->pdata,
		.module = json_get_string(in, object, "module"),
		.file = json_get_string(in, object, "file"),
		.group = json_get_string(in, object, "group"),
		.key = json_get_string(in, object, "key"),
		.build_id = json_get_string(in, object, "build_id"),
		.address = address ? g_ascii_strtoull(address, NULL, 16) : 0,
		.line = (uint32_t)json_get_count(in, object, "line"),
		.kind = g_strcmp0(json_get_string(in, object, "kind"), "span") == 0 ? REGION_SPAN
										    : kind,
		.counted_only = json_get_flag(in, object, "counted_only"),
		.inlined = json_get_flag(in, object, "inlined"),
		.exact_overhead = json_get_real(in, object, "exact_overhead"),
	};

	profile_set_region(profile, id, &region);
	return id;
}

static struct moments read_moments(struct json_in *in, json_object *object)
{
	struct moments moments = {
		.count = json_get_count(in, object, "count"),
		.sum = json_get_integer(in, object, "sum"),
		.min = json_get_integer(in, object, "min"),
		.max = json_get_integer(in, object, "max"),
		.mean = json_get_real(in, object, "mean"),
	};

	moments.squares = powl(json_get_real(in, object, "stddev"), 2) * moments.count;
	/* json-c stops at 64 bits. */
	if (moments.sum == INT64_MAX || moments.sum == INT64_MIN)
		moments.sum = (__int128)CLAMP(moments.mean * moments.count, -0x1p100L, 0x1p100L);
	else if (moments.count)
		moments.mean = (long double)moments.sum / moments.count;
	return moments;
}

static void read_histogram(struct json_in *in, json_object *object, struct tally *tally)
{
	uint64_t total = 0;

	json_each(in, pair, object, "histogram")
	{
		if (json_length(pair) != 2)
			break;
		uint64_t calls = json_object_get_uint64(json_object_array_get_idx(pair, 1));

		histogram_add(&tally->histogram,
			      json_object_get_uint64(json_object_array_get_idx(pair, 0)), calls);
		total += calls;
	}
	json_expect(in, total == tally->ended, "histogram");
}

static void read_durations(struct json_in *in, struct profile *profile, json_object *object,
			   struct row *row)
{
	struct tally *tally = &row->tally;
	long double stddev = json_get_count(in, object, "stddev_ns");

	tally->ended = json_get_count(in, object, "ended");
	tally->ended_ns = json_get_count(in, object, "ended_ns");
	tally->last_ns = json_get_count(in, object, "last_ns");
	tally->min_ns = json_get_count(in, object, "min_ns");
	tally->max_ns = json_get_count(in, object, "max_ns");
	tally->max_at_ns = json_get_count(in, object, "max_at_ns");
	tally->last_at_ns = profile->to_ns;
	if (tally->ended)
		tally->squares =
			(unsigned __int128)tally->ended_ns * tally->ended_ns / tally->ended +
			(unsigned __int128)MIN(stddev * stddev * tally->ended, 0x1p126L);
	row->p50_ns = json_get_count(in, object, "p50_ns");
	row->p90_ns = json_get_count(in, object, "p90_ns");
	row->p99_ns = json_get_count(in, object, "p99_ns");
}

static void read_times(struct json_in *in, json_object *object, struct row *row)
{
	struct tally *tally = &row->tally;

	row->net_inclusive_ns = json_get_count(in, object, "net_inclusive_ns");
	row->net_exclusive_ns = json_get_count(in, object, "net_exclusive_ns");
	row->estimated_inclusive_ns = json_get_count(in, object, "estimated_inclusive_ns");
	row->estimated_exclusive_ns = json_get_count(in, object, "estimated_exclusive_ns");
	tally->inclusive.wall_ns = json_get_count(in, object, "inclusive_ns");
	tally->inclusive.cost_ns = less(tally->inclusive.wall_ns, row->net_inclusive_ns);
	tally->inclusive.runnable_ns = json_get_count(in, object, "runnable_ns");
	tally->inclusive.blocked_ns = json_get_count(in, object, "blocked_ns");
	tally->inclusive.user_ns = json_get_count(in, object, "user_ns");
	tally->inclusive.system_ns = json_get_count(in, object, "system_ns");
	tally->exclusive.wall_ns = json_get_count(in, object, "exclusive_ns");
	tally->exclusive.cost_ns = json_get_count(in, object, "probe_ns");
	tally->exclusive.runnable_ns = json_get_count(in, object, "exclusive_runnable_ns");
	tally->exclusive.blocked_ns = json_get_count(in, object, "exclusive_blocked_ns");
	tally->cpu_unknown =
		!row->counted_only && !json_member(in, object, "cpu_ns", json_type_double);
}

static void read_calls(struct json_in *in, struct profile *profile, json_object *object,
		       struct row *row)
{
	struct tally *tally = &row->tally;

	tally->calls = json_get_count(in, object, "calls");
	tally->open = json_get_count(in, object, "open");
	tally->unwound = json_get_count(in, object, "unwound");
	tally->unmeasured = json_get_count(in, object, "unmeasured");
	tally->unmatched = json_get_count(in, object, "unmatched");
	tally->crossed = json_get_count(in, object, "crossed");
	row->counted_only = json_get_flag(in, object, "counted_only");
	row->estimated = json_get_flag(in, object, "estimated");
	row->rough = json_get_flag(in, object, "rough");
	row->estimated_calls = json_get_count(in, object, "estimated_calls");
	read_times(in, object, row);
	read_durations(in, profile, object, row);
}

static void read_row(struct json_in *in, struct profile *profile, json_object *object,
		     struct tables *tables, enum region_kind kind)
{
	struct row *row = profile_add_row(profile, tables, read_region(in, profile, object, kind));

	row->coverage = json_get_real(in, object, "coverage");
	json_expect(in, row->coverage >= 0 && row->coverage <= 1, "coverage");
	row->thread_spread =
		read_moments(in, json_member(in, object, "thread_spread", json_type_object));
	row->file_spread =
		read_moments(in, json_member(in, object, "file_spread", json_type_object));
	if (kind == REGION_FUNCTION) {
		read_calls(in, profile, object, row);
		if (tables == &profile->tables)
			read_histogram(in, object, &row->tally);
		return;
	}
	row->tally.calls = json_get_count(in, object, "count");
	row->estimated_calls = json_get_count(in, object, "estimated_count");
	if (kind == REGION_VALUE) {
		row->tally.values = g_new(struct moments, 1);
		*row->tally.values = read_moments(in, object);
	}
}

static void read_tables(struct json_in *in, struct profile *profile, json_object *object,
			struct tables *tables)
{
	json_expect(in, json_member(in, object, "regions", json_type_array), "regions");
	json_each(in, row, object, "regions")
	{
		read_row(in, profile, row, tables, REGION_FUNCTION);
	}
	json_each(in, row, object, "counters")
	{
		read_row(in, profile, row, tables, REGION_COUNTER);
	}
	json_each(in, row, object, "values")
	{
		read_row(in, profile, row, tables, REGION_VALUE);
	}
}

static void read_parts(struct json_in *in, struct profile *profile, json_object *root,
		       const char *name, GArray *parts)
{
	json_each(in, object, root, name)
	{
		struct part names = {
			.pid = (int32_t)json_get_integer(in, object, "pid"),
			.tid = (int32_t)json_get_integer(in, object, "tid"),
			.name = json_get_text(in, object, "name"),
			.process_name = json_get_string(in, object, "process_name"),
			.host = json_get_string(in, object, "host"),
			.folded = json_get_count(in, object, "folded"),
		};

		if (!names.process_name)
			names.process_name = names.name;
		read_tables(in, profile, object, &profile_add_part(profile, parts, &names)->tables);
	}
}

static void read_tree(struct json_in *in, struct profile *profile, json_object *root)
{
	GArray *tree = profile->tree;

	json_each(in, object, root, "tree")
	{
		bool child = json_member(in, object, "parent", json_type_int);
		bool estimated = json_member(in, object, "estimated_exclusive_ns", json_type_int);
		uint64_t parent = json_get_count(in, object, "parent");
		struct node node = {
			.parent = child && parent < tree->len ? (uint32_t)parent : NO_NODE,
			.region_id = read_region(in, profile, object, REGION_FUNCTION),
			.calls = json_get_count(in, object, "calls"),
			.unmeasured = json_get_count(in, object, "unmeasured"),
			.exclusive_ns = json_get_count(in, object, "exclusive_ns"),
			.net_exclusive_ns = json_get_count(in, object, "net_exclusive_ns"),
			.estimated_exclusive_ns = json_get_count(
				in, object,
				estimated ? "estimated_exclusive_ns" : "net_exclusive_ns"),
		};

		json_expect(in,
			    json_get_count(in, object, "id") == tree->len &&
				    child == (node.parent != NO_NODE),
			    "tree");
		g_array_append_val(tree, node);
	}
	profile_sum_tree(profile);
}

static void read_notes(struct json_in *in, struct profile *profile, json_object *root,
		       const char *name, enum note_kind kind)
{
	json_each(in, object, root, name)
	{
		struct note note = {
			.kind = kind,
			.name = json_get_string(in, object, "name"),
			.module = json_get_string(in, object, "module"),
			.text = kind == NOTE_ADVICE ? json_object_get_string(object)
						    : json_get_string(in, object, "reason"),
			.pid = (int32_t)json_get_integer(in, object, "pid"),
			.from_ns = json_get_count(in, object, "from_ns"),
			.to_ns = json_get_count(in, object, "to_ns"),
		};

		profile_add_note(profile, &note);
	}
}

static struct anchor read_anchor(struct json_in *in, json_object *object, const char *unix_name)
{
	return (struct anchor){
		.time_ns = json_get_count(in, object, "time_ns"),
		.unix_ns = g_ascii_strtoll(json_get_text(in, object, unix_name), NULL, 10),
		.uncertainty_ns = (uint32_t)json_get_count(in, object, "uncertainty_ns"),
		.utc_offset_s = (int32_t)json_get_integer(in, object, "utc_offset_s"),
	};
}

static void read_run(struct json_in *in, struct profile *profile, json_object *root)
{
	json_object *clock = json_member(in, root, "clock", json_type_object);
	struct run run = {
		.anchor = read_anchor(in, clock, "start_unix_ns"),
		.start_monotonic_ns =
			g_ascii_strtoull(json_get_text(in, clock, "start_monotonic_ns"), NULL, 10),
		.host = json_get_string(in, root, "host"),
		.target = json_get_string(in, root, "target"),
		.max_overhead = json_get_real(in, root, "max_overhead"),
		.cpu_time = json_get_flag(in, root, "cpu_time"),
	};

	profile_set_run(profile, &run);
	timeline_add(profile->anchors, &run.anchor);
	json_each(in, object, clock, "steps")
	{
		struct anchor anchor = read_anchor(in, object, "unix_ns");

		timeline_add(profile->anchors, &anchor);
	}
}

static void read_progress(struct json_in *in, struct profile *profile, json_object *root)
{
	json_object *window = json_member(in, root, "window", json_type_object);
	json_object *events = json_member(in, root, "events", json_type_object);

	profile->windowed = window;
	profile->from_ns = json_get_count(in, window, "from_ns");
	profile->to_ns = profile->from_ns + json_get_count(in, root, "duration_ns");
	profile->cut_short = json_get_flag(in, root, "cut_short");
	profile->files = (uint32_t)CLAMP(json_get_count(in, root, "files"), 1, G_MAXINT32);
	profile->progress = (struct progress){
		.time_ns = MAX(profile->to_ns, json_get_count(in, window, "of_ns")),
		.recorded = json_get_count(in, events, "recorded"),
		.lost = json_get_count(in, events, "lost"),
		.overhead = json_get_real(in, root, "overhead"),
		.final = !profile->cut_short,
	};
	json_each(in, limit, root, "limits")
	{
		for (int i = 0; i < LIMIT_KINDS; i++) {
			if (g_strcmp0(json_object_get_string(limit), limit_texts[i].name) == 0)
				profile->limits |= 1U << i;
		}
	}
}

static bool read_summary(struct profile *profile, json_object *root, const char *name,
			 GError **error)
{
	struct json_in reading = { 0 };

	if (g_strcmp0(json_get_string(&reading, root, "format"), "spent-summary") != 0)
		return fail(error, ERROR_DAMAGED,
			    "%s is JSON, but not a summary from spent's --json", name);
	if (json_get_integer(&reading, root, "version") != 1)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s is not a summary of version 1, the one that this spent reads",
			    name);
	read_run(&reading, profile, root);
	read_progress(&reading, profile, root);
	read_tables(&reading, profile, root, &profile->tables);
	read_parts(&reading, profile, root, "threads", profile->threads);
	read_parts(&reading, profile, root, "processes", profile->processes);
	read_tree(&reading, profile, root);
	read_notes(&reading, profile, root, "skipped", NOTE_SKIPPED);
	read_notes(&reading, profile, root, "blind", NOTE_BLIND);
	read_notes(&reading, profile, root, "notes", NOTE_ADVICE);
	return !reading.wrong ||
	       fail(error, ERROR_DAMAGED, "%s is damaged: a \"%s\" is missing or wrong", name,
		    reading.wrong);
}

static json_object *parse_json(const char *text, size_t size, const char *name, GError **error)
{
	struct json_tokener *tokener = json_tokener_new();
	json_object *root = json_tokener_parse_ex(tokener, text, (int)size);
	enum json_tokener_error cause = json_tokener_get_error(tokener);
	size_t end = MIN(json_tokener_get_parse_end(tokener), size), line = 1;

	json_tokener_free(tokener);
	if (root && end == size)
		return root;
	for (size_t i = 0; i < end; i++)
		line += text[i] == '\n';
	g_set_error(error, SPENT_ERROR, ERROR_DAMAGED, "%s, line %zu: %s", name, line,
		    root ? "more follows the summary; give each a file of its own"
		    : cause == json_tokener_continue ? "the JSON is cut short"
						     : json_tokener_error_desc(cause));
	json_object_put(root);
	return NULL;
}

struct profile *summary_parse(const char *text, size_t size, const char *name, GError **error)
{
	size_t start = size >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0, brace = start;

	while (brace < size && g_ascii_isspace(text[brace]))
		brace++;
	if (brace == size || text[brace] != '{' || size > MAX_SUMMARY_SIZE) {
		g_set_error(error, SPENT_ERROR, ERROR_DAMAGED,
			    brace == size ? "%s is empty"
					  : "%s is neither a recording nor a JSON summary in UTF-8 "
					    "of up to 1 GiB",
			    name);
		return NULL;
	}
	json_object *root = parse_json(text + start, size - start, name, error);
	g_autoptr(Profile) profile = profile_create();
	bool read = root && read_summary(profile, root, name, error);

	json_object_put(root);
	return read ? g_steal_pointer(&profile) : NULL;
}
