/* The options that choose how a profile is shown: --json, --threads, --tree, --sort, --limit. */
#pragma once

#include "analysis/profile.h"
#include "export/table.h"
#include "store/outfile.h"

/* Start with all zero: `g_auto(Output) output = { 0 };`. */
struct output {
	char *json, *sort, *limit;
	gboolean threads, tree;

	/* Set by output_prepare(). */
	enum sort_key sort_key;
	size_t row_limit;
	struct outfile json_file;
};

void output_add_options(struct output *output, GOptionContext *context);
/*
 * Checks the values and opens the JSON file, so that a mistake shows before a run and not after.
 * `inputs` are the files that will be read, up to a NULL, or NULL.
 */
bool output_prepare(struct output *output, char *const *inputs, GError **error);
/* Whether the JSON goes to standard output. */
bool output_takes_stdout(const struct output *output);
/* The width and colour that suit `stream`, with the chosen options. */
struct table_options output_table_options(const struct output *output, FILE *stream);
/* Sorts the profile, and writes the JSON and the tables, unless both would go to `stream`. */
bool output_write(struct output *output, struct profile *profile, FILE *stream, GError **error);

void output_deinit(struct output *output);
typedef struct output Output;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_deinit)
