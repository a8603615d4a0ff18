#include "export/labels.h"

#include <inttypes.h>
#include <stdlib.h>

#include "export/table.h"
#include "model/text.h"
#include "model/units.h"

const char *const ending_names[] = { "returned", "unwound", "open", "unmeasured" };

char *plain_label(const struct region *region)
{
	g_autofree char *label =
		region->key && *region->key ? region_label(region) : g_strdup(region->name);

	return text_printable(*label ? label : "(unnamed)");
}

/* Counts one more use of `text` among the regions of one table, if `add`, and returns the count. */
static unsigned count_uses(GHashTable *uses, const struct region *region, const char *text,
			   bool add)
{
	char *key = g_strdup_printf("%d%s", (int)MAX(region->kind, REGION_SPAN), text);
	unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, key)) + add;

	g_hash_table_insert(uses, key, GUINT_TO_POINTER(count));
	return count;
}

static char *place_of(const struct region *region)
{
	g_autofree char *file = region->file ? g_path_get_basename(region->file) : NULL;
	g_autofree char *place =
		file ? g_strdup_printf("%s:%u", file, region->line)
		     : g_strdup_printf("%s+0x%" PRIx64, region->module ?: "", region->address);

	return text_printable(place);
}

static void tell_apart(GHashTable *uses, const struct region *region, uint32_t id,
		       struct region_label *label)
{
	g_autofree char *plain = label->text;

	label->place = place_of(region);
	label->text = g_strdup_printf("%s (%s)", plain, label->place);
	while (count_uses(uses, region, label->text, false)) {
		g_autofree char *place = label->place;

		g_free(label->text);
		label->place = g_strdup_printf("%s, %u", place, id);
		label->text = g_strdup_printf("%s (%s)", plain, label->place);
	}
	count_uses(uses, region, label->text, true);
}

static void label_clear(void *data)
{
	struct region_label *label = data;

	g_free(label->text);
	g_free(label->place);
}

GArray *region_labels(const struct profile *profile)
{
	g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GArray *array = g_array_new(FALSE, TRUE, sizeof(struct region_label));
	uint32_t count = profile->regions->len;

	g_array_set_clear_func(array, label_clear);
	struct region_label *labels = (void *)g_array_set_size(array, count + 1)->data;

	for (uint32_t id = 0; id < count; id++) {
		if (!profile_region(profile, id))
			continue;
		labels[id].text = plain_label(profile_region(profile, id));
		count_uses(uses, profile_region(profile, id), labels[id].text, true);
	}
	for (uint32_t id = 0; id < count; id++) {
		const struct region *region = profile_region(profile, id);

		if (region && count_uses(uses, region, labels[id].text, false) > 1)
			tell_apart(uses, region, id, &labels[id]);
	}
	for (size_t i = 0; i < profile->tables.regions->len; i++)
		labels[row_at(profile->tables.regions, i)->region_id].row =
			row_at(profile->tables.regions, i);
	labels[count].text = g_strdup("(deeper calls)");
	return array;
}

char *thread_title(const struct part *thread)
{
	g_autoptr(GString) title = g_string_new(NULL);

	if (thread->folded)
		g_string_printf(title, "%s ended threads (", format_count(thread->folded).text);
	else
		g_string_printf(title, "%s (tid %d, ", thread->name ?: "", thread->tid);
	g_string_append_printf(title, "pid %d%s%s)", thread->pid, thread->host ? " on " : "",
			       thread->host ?: "");
	return text_printable(title->str);
}

static void add_count(GString *marks, uint64_t count, const char *word)
{
	if (count)
		g_string_append_printf(marks, ", %s %s", format_count(count).text, word);
}

GString *tally_marks(const struct tally *tally)
{
	GString *marks = g_string_new(NULL);

	add_count(marks, tally->open, "open");
	add_count(marks, less(tally->unwound, tally->crossed), "unwound");
	add_count(marks, tally->unmeasured, "unmeasured");
	add_count(marks, tally->crossed, "crossed");
	add_count(marks, tally->unmatched, "unmatched");
	return marks;
}

char *row_marks(const struct row *row)
{
	g_autoptr(GString) marks = tally_marks(&row->tally);

	if (row_is_sampled(row))
		g_string_append_printf(marks, ", sampled %s", format_percent(row->coverage).text);
	else if (row->estimated)
		g_string_append(marks, ", estimated");
	if (row->counted_only)
		g_string_append(marks, ", counted only");
	if (row->region->inlined)
		g_string_append(marks, ", inlined");
	return g_strdup(marks->len ? marks->str + 2 : "");
}

static void write_marked_rows(FILE *out, const GArray *rows, size_t limit)
{
	size_t count = 0;

	for (size_t i = 0; i < rows->len; i++) {
		g_autofree char *marks = row_marks(row_at(rows, i));

		if (!*marks || (count++ >= limit && limit))
			continue;
		g_autofree char *label = plain_label(row_at(rows, i)->region);

		fprintf(out, "%s: %s\n", label, marks);
	}
	if (limit && count > limit)
		fprintf(out, "... and %s more marked rows\n", format_count(count - limit).text);
}

char **profile_marks(const struct profile *profile, size_t limit)
{
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	table_write_remarks(out, profile, &(struct table_options){ .limit = limit });
	write_marked_rows(out, profile->tables.regions, limit);
	write_marked_rows(out, profile->tables.counters, limit);
	write_marked_rows(out, profile->tables.values, limit);
	fclose(out);
	g_autoptr(GString) lines = g_string_new(g_strstrip(text));

	/* The remarks are written for a table, and no export has that option. */
	g_string_replace(lines, "; --limit 0 shows", "; `spent report --limit 0` shows", 0);
	return g_strsplit(lines->str, "\n", -1);
}
