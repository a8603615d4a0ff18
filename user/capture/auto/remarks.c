#include "capture/auto/remarks.h"

#include "capture/auto/jumps.h"
#include "model/units.h"
#include "process/package.h"

#define LEAST_SHARE 0.02
#define LEAST_NAMELESS_SHARE 0.2
/* With fewer samples than this, their shares mean little. */
#define LEAST_SAMPLES 20
#define IDLE_CPUS 0.02
#define MOSTLY_WAITING_CPUS 0.3
#define MAX_LINES 6
#define WAITING_CALLERS 3

struct line {
	const char *text;
	uint64_t ns;
};

static void add_time(GHashTable *totals, void *key, uint64_t ns)
{
	uint64_t sum = GPOINTER_TO_SIZE(g_hash_table_lookup(totals, key)) + ns;

	g_hash_table_replace(totals, key, GSIZE_TO_POINTER(sum));
}

static void advise(struct sink *sink, const char *text)
{
	sink->note(sink, &(struct note){ .kind = NOTE_ADVICE, .text = text });
}

static int longest_first(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns) ?: g_strcmp0(a->text, b->text);
}

/* `totals` goes from a description to its time. */
static void advise_largest(struct sink *sink, const char *heading, GHashTable *totals,
			   uint64_t whole_ns)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));
	g_autoptr(GString) text = g_string_new(heading);
	GHashTableIter each;
	void *key, *ns;

	g_hash_table_iter_init(&each, totals);
	while (g_hash_table_iter_next(&each, &key, &ns))
		g_array_append_vals(lines, &(struct line){ key, GPOINTER_TO_SIZE(ns) }, 1);
	g_array_sort(lines, longest_first);
	for (guint i = 0; i < MIN(lines->len, MAX_LINES); i++) {
		const struct line *line = &g_array_index(lines, struct line, i);
		double share = (double)line->ns / (double)whole_ns;

		if (!i || share >= LEAST_SHARE)
			g_string_append_printf(text, "\n%7s  %s", format_percent(share).text,
					       line->text);
	}
	if (lines->len)
		advise(sink, text->str);
}

static const char *name_at(const struct trail *trail, uint32_t index)
{
	return index < trail->count && trail->places[index] ? trail->places[index]->name
							    : "code with no file (vDSO, JIT)";
}

/* "libz.so.1+0x4a10, under deflate, inside ngx_output_chain": the last is the row that has it. */
static char *describe_work(const struct trail *trail, GHashTable *traced, struct jumps *jumps)
{
	GString *text = g_string_new(name_at(trail, 0));
	bool named = false;

	if (trail->activity == ACTIVITY_KERNEL)
		g_string_append(text, " (in the kernel)");
	for (uint32_t i = 0; i < trail->count; i++) {
		const struct place *place = trail->places[i];
		const char *row = place ? g_hash_table_lookup(traced, place->name) : NULL;

		if (row) {
			if (i)
				g_string_append_printf(text, ", inside %s", row);
			return g_string_free(text, false);
		}
		if (place && !place->nameless && !named) {
			if (i)
				g_string_append_printf(text, ", under %s", place->name);
			named = true;
		}

		const struct place *jumper =
			i + 1 < trail->count ? jumps_between(jumps, trail->places[i + 1], place)
					     : NULL;

		if (jumper) {
			g_string_append_printf(text, ", probably inside %s",
					       (char *)g_hash_table_lookup(traced, jumper->name));
			return g_string_free(text, false);
		}
	}
	g_string_append(text, trail->whole ? ", outside all that is traced" : ", callers unknown");
	return g_string_free(text, false);
}

static char *describe_wait(const struct trail *trail)
{
	GString *text = g_string_new(name_at(trail, 0));

	for (uint32_t i = 1; i < MIN(trail->count, 1 + WAITING_CALLERS); i++)
		g_string_append_printf(text, " < %s", name_at(trail, i));
	return g_string_free(text, false);
}

static void advise_on_names(struct sink *sink, struct atlas_file *file, double share)
{
	g_autofree char *package = debug_package_of(file->path, binary_fd(file->binary));
	const char *build_id = binary_build_id(file->binary);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%s of the samples fell in functions of %s that have no names.\n",
			format_percent(share).text, binary_name(file->binary));
	if (package)
		g_string_append_printf(text, "Install %s", package);
	else
		g_string_append(text, "Install its debug file");
	if (build_id)
		g_string_append_printf(text, ", or use --debuginfod (build id %s)", build_id);
	advise(sink, g_string_append_c(text, '.')->str);
}

static void remark_on_nameless(const struct census *census, struct sink *sink)
{
	g_autoptr(GHashTable) by_file = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	void *file, *ns;

	for (guint i = 0; i < census->trails->len; i++) {
		const struct trail *trail = census->trails->pdata[i];
		const struct place *leaf = trail->count ? trail->places[0] : NULL;

		if (trail_is_busy(trail) && leaf && leaf->nameless)
			add_time(by_file, leaf->file, trail->ns);
	}
	g_hash_table_iter_init(&each, by_file);
	while (g_hash_table_iter_next(&each, &file, &ns)) {
		double share = (double)GPOINTER_TO_SIZE(ns) / (double)census->busy_ns;

		if (share >= LEAST_NAMELESS_SHARE)
			advise_on_names(sink, file, share);
	}
}

void remark_on_samples(const struct census *census, const GPtrArray *places, GHashTable *traced,
		       double cpus, struct sink *sink)
{
	g_autoptr(GHashTable) work = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) waits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct jumps *jumps = jumps_create(census, places, traced);

	for (guint i = 0; i < census->trails->len; i++) {
		const struct trail *trail = census->trails->pdata[i];

		if (trail_is_busy(trail))
			add_time(work, describe_work(trail, traced, jumps), trail->ns);
		else
			add_time(waits, describe_wait(trail), trail->ns);
	}
	jumps_destroy(jumps);
	if (census->busy_samples >= LEAST_SAMPLES) {
		g_autofree char *heading = g_strdup_printf("Where %s samples on a CPU fell:",
							   format_count(census->busy_samples).text);

		advise_largest(sink, heading, work, census->busy_ns);
		remark_on_nameless(census, sink);
	} else if (cpus < IDLE_CPUS && census->elapsed_ns > NS_PER_S) {
		advise(sink, "The target used next to no CPU time.");
	}
	if (cpus < MOSTLY_WAITING_CPUS)
		advise_largest(sink, "Where its threads were blocked as tracing began:", waits,
			       census->blocked_ns);
}
