/* Folded stacks: a line for each call path, with its exclusive weight. */
#include <inttypes.h>
#include <string.h>

#include "export/exporter.h"
#include "export/labels.h"

static char *frame_name(const struct region_label *label)
{
	GString *name = g_string_new(label->text);

	g_string_replace(name, ";", "\\x3b", 0);
	if (label->row && row_is_sampled(label->row))
		g_string_append(name, " (sampled)");
	const char *space = strrchr(name->str, ' ');

	/* flamegraph.pl would take "job 7 1500" for two weights of "job". */
	if (space && !space[1 + strspn(space + 1, "0123456789.")]) {
		gssize at = space - name->str;

		g_string_insert(g_string_erase(name, at, 1), at, "\u00a0");
	}
	return g_string_free(name, FALSE);
}

static void write_folded(struct export_job *job, const struct profile *profile)
{
	g_autoptr(GArray) paths = call_paths(profile, MAX_PATH_DEPTH);
	g_autoptr(GArray) labels = region_labels(profile);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) line = g_string_new(NULL);
	size_t lengths[MAX_PATH_DEPTH + 3] = { 0 }; /* of the line before each depth */

	for (size_t id = 0; id < labels->len; id++)
		g_ptr_array_add(names, label_at(labels, id)->text ? frame_name(label_at(labels, id))
								  : NULL);
	for (size_t i = 0; i < paths->len; i++) {
		const struct call_path *path = call_path_at(paths, i);

		g_string_truncate(line, lengths[path->depth]);
		if (path->depth)
			g_string_append_c(line, ';');
		g_string_append(line, names->pdata[path->region_id]);
		lengths[path->depth + 1] = line->len;
		if (path->own[job->weight])
			fprintf(job->out, "%s %" PRIu64 "\n", line->str, path->own[job->weight]);
	}
}

const struct exporter folded_exporter = {
	.name = "folded",
	.suffixes = ".folded .collapsed",
	.write = write_folded,
};
