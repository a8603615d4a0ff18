#include "export/summary_reader.h"

#include <json.h>
#include <math.h>
#include <string.h>

#include "analysis/timeline.h"
#include "model/error.h"
#include "store/format.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A missing or null member reads as zero. One of the wrong kind is noted, and reading goes on. */
struct parser {
	struct profile *profile;
	const char *wrong; /* the name of the first member that is */
};

static void expect(struct parser *parser, bool right, const char *name)
{
	if (!right && !parser->wrong)
		parser->wrong = name;
}

static json_object *member(struct parser *parser, json_object *object, const char *name,
			   enum json_type type)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, name, &value);
	if (json_object_is_type(value, type) ||
	    (type == json_type_double && json_object_is_type(value, json_type_int)))
		return value;
	expect(parser, !value, name);
	return NULL;
}

static int64_t integer(struct parser *parser, json_object *object, const char *name)
{
	return json_object_get_int64(member(parser, object, name, json_type_double));
}

static uint64_t count(struct parser *parser, json_object *object, const char *name)
{
	json_object *value = member(parser, object, name, json_type_double);

	expect(parser, json_object_get_int64(value) >= 0, name);
	return json_object_get_uint64(value);
}

static double real(struct parser *parser, json_object *object, const char *name)
{
	double value = json_object_get_double(member(parser, object, name, json_type_double));

	expect(parser, isfinite(value), name);
	return isfinite(value) ? value : 0;
}

static bool flag(struct parser *parser, json_object *object, const char *name)
{
	return json_object_get_boolean(member(parser, object, name, json_type_boolean));
}

static char *string(struct parser *parser, json_object *object, const char *name)
{
	return (char *)json_object_get_string(member(parser, object, name, json_type_string));
}

static char *text_of(struct parser *parser, json_object *object, const char *name)
{
	char *text = string(parser, object, name);

	expect(parser, text, name);
	return text ? text : (char *)"";
}

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#define each_item(item, object, name) \
	for (json_object *list_ = member(parser, object, name, json_type_array), *item; list_; \
	     list_ = NULL) \
		for (size_t index_ = 0; index_ < length_of(list_) && \
					(item = json_object_array_get_idx(list_, index_), true); \
		     index_++)

static uint32_t read_region(struct parser *parser, json_object *object, enum region_kind kind)
{
	uint64_t id = count(parser, object, "region_id");

	expect(parser, member(parser, object, "region_id", json_type_int) && id < MAX_REGION_IDS,
	       "region_id");
	id %= MAX_REGION_IDS;
	if (id < parser->profile->regions->len && profile_region(parser->profile, id))
		return id;
	g_autoptr(GPtrArray) aliases = g_ptr_array_new();
	const char *address = string(parser, object, "address");

	each_item(alias, object, "aliases")
	{
		g_ptr_array_add(aliases, (char *)json_object_get_string(alias));
	}
	g_ptr_array_add(aliases, NULL);
	struct region region = {
		.name = text_of(parser, object, "name"),
		.aliases = (char **)aliases->pdata,
		.module = string(parser, object, "module"),
		.file = string(parser, object, "file"),
		.group = string(parser, object, "group"),
		.key = string(parser, object, "key"),
		.build_id = string(parser, object, "build_id"),
		.address = address ? g_ascii_strtoull(address, NULL, 16) : 0,
		.line = (uint32_t)count(parser, object, "line"),
		.kind = g_strcmp0(string(parser, object, "kind"), "span") == 0 ? REGION_SPAN : kind,
		.counted_only = flag(parser, object, "counted_only"),
		.inlined = flag(parser, object, "inlined"),
		.exact_overhead = real(parser, object, "exact_overhead"),
	};

	profile_set_region(parser->profile, id, &region);
	return id;
}

static struct moments read_moments(struct parser *parser, json_object *object)
{
	struct moments moments = {
		.count = count(parser, object, "count"),
		.sum = integer(parser, object, "sum"),
		.min = integer(parser, object, "min"),
		.max = integer(parser, object, "max"),
		.mean = real(parser, object, "mean"),
	};

	moments.squares = powl(real(parser, object, "stddev"), 2) * moments.count;
	/* json-c stops at 64 bits. */
	if (moments.sum == INT64_MAX || moments.sum == INT64_MIN)
		moments.sum = (__int128)CLAMP(moments.mean * moments.count, -0x1p100L, 0x1p100L);
	else if (moments.count)
		moments.mean = (long double)moments.sum / moments.count;
	return moments;
}

static void read_histogram(struct parser *parser, json_object *object, struct tally *tally)
{
	uint64_t total = 0;

	each_item(pair, object, "histogram")
	{
		if (length_of(pair) != 2)
			break;
		uint64_t calls = json_object_get_uint64(json_object_array_get_idx(pair, 1));

		histogram_add(&tally->histogram,
			      json_object_get_uint64(json_object_array_get_idx(pair, 0)), calls);
		total += calls;
	}
	expect(parser, total == tally->ended, "histogram");
}

static void read_durations(struct parser *parser, json_object *object, struct row *row)
{
	struct tally *tally = &row->tally;
	long double stddev = count(parser, object, "stddev_ns");

	tally->ended = count(parser, object, "ended");
	tally->ended_ns = count(parser, object, "ended_ns");
	tally->last_ns = count(parser, object, "last_ns");
	tally->min_ns = count(parser, object, "min_ns");
	tally->max_ns = count(parser, object, "max_ns");
	tally->max_at_ns = count(parser, object, "max_at_ns");
	tally->last_at_ns = parser->profile->to_ns;
	if (tally->ended)
		tally->squares =
			(unsigned __int128)tally->ended_ns * tally->ended_ns / tally->ended +
			(unsigned __int128)MIN(stddev * stddev * tally->ended, 0x1p126L);
	row->p50_ns = count(parser, object, "p50_ns");
	row->p90_ns = count(parser, object, "p90_ns");
	row->p99_ns = count(parser, object, "p99_ns");
}

static void read_times(struct parser *parser, json_object *object, struct row *row)
{
	struct tally *tally = &row->tally;

	row->net_inclusive_ns = count(parser, object, "net_inclusive_ns");
	row->net_exclusive_ns = count(parser, object, "net_exclusive_ns");
	row->estimated_inclusive_ns = count(parser, object, "estimated_inclusive_ns");
	row->estimated_exclusive_ns = count(parser, object, "estimated_exclusive_ns");
	tally->inclusive.wall_ns = count(parser, object, "inclusive_ns");
	tally->inclusive.cost_ns = less(tally->inclusive.wall_ns, row->net_inclusive_ns);
	tally->inclusive.runnable_ns = count(parser, object, "runnable_ns");
	tally->inclusive.blocked_ns = count(parser, object, "blocked_ns");
	tally->inclusive.user_ns = count(parser, object, "user_ns");
	tally->inclusive.system_ns = count(parser, object, "system_ns");
	tally->exclusive.wall_ns = count(parser, object, "exclusive_ns");
	tally->exclusive.cost_ns = count(parser, object, "probe_ns");
	tally->exclusive.runnable_ns = count(parser, object, "exclusive_runnable_ns");
	tally->exclusive.blocked_ns = count(parser, object, "exclusive_blocked_ns");
	tally->cpu_unknown =
		!row->counted_only && !member(parser, object, "cpu_ns", json_type_double);
}

static void read_calls(struct parser *parser, json_object *object, struct row *row)
{
	struct tally *tally = &row->tally;

	tally->calls = count(parser, object, "calls");
	tally->open = count(parser, object, "open");
	tally->unwound = count(parser, object, "unwound");
	tally->unmeasured = count(parser, object, "unmeasured");
	tally->unmatched = count(parser, object, "unmatched");
	tally->crossed = count(parser, object, "crossed");
	row->counted_only = flag(parser, object, "counted_only");
	row->estimated = flag(parser, object, "estimated");
	row->estimated_calls = count(parser, object, "estimated_calls");
	read_times(parser, object, row);
	read_durations(parser, object, row);
}

static void read_row(struct parser *parser, json_object *object, struct tables *tables,
		     enum region_kind kind)
{
	struct row *row =
		profile_add_row(parser->profile, tables, read_region(parser, object, kind));

	row->coverage = real(parser, object, "coverage");
	expect(parser, row->coverage >= 0 && row->coverage <= 1, "coverage");
	row->thread_spread =
		read_moments(parser, member(parser, object, "thread_spread", json_type_object));
	row->file_spread =
		read_moments(parser, member(parser, object, "file_spread", json_type_object));
	if (kind == REGION_FUNCTION) {
		read_calls(parser, object, row);
		if (tables == &parser->profile->tables)
			read_histogram(parser, object, &row->tally);
		return;
	}
	row->tally.calls = count(parser, object, "count");
	row->estimated_calls = count(parser, object, "estimated_count");
	if (kind == REGION_VALUE) {
		row->tally.values = g_new(struct moments, 1);
		*row->tally.values = read_moments(parser, object);
	}
}

static void read_tables(struct parser *parser, json_object *object, struct tables *tables)
{
	expect(parser, member(parser, object, "regions", json_type_array), "regions");
	each_item(row, object, "regions")
	{
		read_row(parser, row, tables, REGION_FUNCTION);
	}
	each_item(row, object, "counters")
	{
		read_row(parser, row, tables, REGION_COUNTER);
	}
	each_item(row, object, "values")
	{
		read_row(parser, row, tables, REGION_VALUE);
	}
}

static void read_parts(struct parser *parser, json_object *root, const char *name, GArray *parts)
{
	each_item(object, root, name)
	{
		struct part names = {
			.pid = (int32_t)integer(parser, object, "pid"),
			.tid = (int32_t)integer(parser, object, "tid"),
			.name = text_of(parser, object, "name"),
			.process_name = string(parser, object, "process_name"),
			.host = string(parser, object, "host"),
			.folded = count(parser, object, "folded"),
		};

		if (!names.process_name)
			names.process_name = names.name;
		read_tables(parser, object,
			    &profile_add_part(parser->profile, parts, &names)->tables);
	}
}

static void read_tree(struct parser *parser, json_object *root)
{
	GArray *tree = parser->profile->tree;

	each_item(object, root, "tree")
	{
		bool child = member(parser, object, "parent", json_type_int);
		bool estimated = member(parser, object, "estimated_exclusive_ns", json_type_int);
		uint64_t parent = count(parser, object, "parent");
		struct node node = {
			.parent = child && parent < tree->len ? (uint32_t)parent : NO_NODE,
			.region_id = read_region(parser, object, REGION_FUNCTION),
			.calls = count(parser, object, "calls"),
			.exclusive_ns = count(parser, object, "exclusive_ns"),
			.net_exclusive_ns = count(parser, object, "net_exclusive_ns"),
			.estimated_exclusive_ns =
				count(parser, object,
				      estimated ? "estimated_exclusive_ns" : "net_exclusive_ns"),
		};

		expect(parser,
		       count(parser, object, "id") == tree->len &&
			       child == (node.parent != NO_NODE),
		       "tree");
		g_array_append_val(tree, node);
	}
	profile_sum_tree(parser->profile);
}

static void read_notes(struct parser *parser, json_object *root, const char *name,
		       enum note_kind kind)
{
	each_item(object, root, name)
	{
		struct note note = {
			.kind = kind,
			.name = string(parser, object, "name"),
			.module = string(parser, object, "module"),
			.text = kind == NOTE_ADVICE ? json_object_get_string(object)
						    : string(parser, object, "reason"),
			.pid = (int32_t)integer(parser, object, "pid"),
			.from_ns = count(parser, object, "from_ns"),
			.to_ns = count(parser, object, "to_ns"),
		};

		profile_add_note(parser->profile, &note);
	}
}

static struct anchor read_anchor(struct parser *parser, json_object *object, const char *unix_name)
{
	return (struct anchor){
		.time_ns = count(parser, object, "time_ns"),
		.unix_ns = g_ascii_strtoll(text_of(parser, object, unix_name), NULL, 10),
		.uncertainty_ns = (uint32_t)count(parser, object, "uncertainty_ns"),
		.utc_offset_s = (int32_t)integer(parser, object, "utc_offset_s"),
	};
}

static void read_run(struct parser *parser, json_object *root)
{
	json_object *clock = member(parser, root, "clock", json_type_object);
	struct profile *profile = parser->profile;
	struct run run = {
		.anchor = read_anchor(parser, clock, "start_unix_ns"),
		.start_monotonic_ns =
			g_ascii_strtoull(text_of(parser, clock, "start_monotonic_ns"), NULL, 10),
		.host = string(parser, root, "host"),
		.target = string(parser, root, "target"),
		.max_overhead = real(parser, root, "max_overhead"),
		.cpu_time = flag(parser, root, "cpu_time"),
	};

	profile_set_run(profile, &run);
	timeline_add(profile->anchors, &run.anchor);
	each_item(object, clock, "steps")
	{
		struct anchor anchor = read_anchor(parser, object, "unix_ns");

		timeline_add(profile->anchors, &anchor);
	}
}

static void read_progress(struct parser *parser, json_object *root)
{
	json_object *window = member(parser, root, "window", json_type_object);
	json_object *events = member(parser, root, "events", json_type_object);
	struct profile *profile = parser->profile;

	profile->windowed = window;
	profile->from_ns = count(parser, window, "from_ns");
	profile->to_ns = profile->from_ns + count(parser, root, "duration_ns");
	profile->cut_short = flag(parser, root, "cut_short");
	profile->files = (uint32_t)CLAMP(count(parser, root, "files"), 1, G_MAXINT32);
	profile->progress = (struct progress){
		.time_ns = MAX(profile->to_ns, count(parser, window, "of_ns")),
		.recorded = count(parser, events, "recorded"),
		.lost = count(parser, events, "lost"),
		.overhead = real(parser, root, "overhead"),
		.final = !profile->cut_short,
	};
	each_item(limit, root, "limits")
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
	struct parser parser = { .profile = profile };

	if (g_strcmp0(string(&parser, root, "format"), "spent-summary") != 0)
		return fail(error, ERROR_DAMAGED,
			    "%s is JSON, but not a summary from spent's --json", name);
	if (integer(&parser, root, "version") != 1)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s is not a summary of version 1, the one that this spent reads",
			    name);
	read_run(&parser, root);
	read_progress(&parser, root);
	read_tables(&parser, root, &profile->tables);
	read_parts(&parser, root, "threads", profile->threads);
	read_parts(&parser, root, "processes", profile->processes);
	read_tree(&parser, root);
	read_notes(&parser, root, "skipped", NOTE_SKIPPED);
	read_notes(&parser, root, "blind", NOTE_BLIND);
	read_notes(&parser, root, "notes", NOTE_ADVICE);
	return !parser.wrong ||
	       fail(error, ERROR_DAMAGED, "%s is damaged: a \"%s\" is missing or wrong", name,
		    parser.wrong);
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
