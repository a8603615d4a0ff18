/* The options that choose what to read from recordings and summaries, and the reading itself. */
#pragma once

#include "analysis/when.h"
#include "api/source.h"
#include "cli/region_filter.h"

/* Start with all zero: `g_auto(Input) input = { 0 };`. */
struct input {
	/* As typed. */
	char *from, *to;
	char **threads, **pids, **within, **include, **exclude, **symbol_paths;
	gboolean debuginfod;

	/* Set by input_prepare(). */
	struct region_filter *within_filter, *include_filter, *exclude_filter;
	struct symbols *symbols;
	bool thread_matched;
};

void input_add_options(struct input *input, GOptionContext *context);
bool input_prepare(struct input *input, GError **error);
void input_deinit(struct input *input);
typedef struct input Input;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_deinit)

/* One profile of all the files, merged if there are several. Does input_check(). */
struct profile *input_load(struct input *input, char *const *paths, size_t count, GError **error);

/* The steps of that, for a command that needs single calls. */

/* Sets the window of `options` for a recording, as --from and --to say. Fails for a summary. */
bool input_window(const struct input *input, const struct source *source,
		  struct builder_options *options, GError **error);
/* The profile of one file of either kind. */
struct profile *input_read(struct input *input, struct source *source, GError **error);
struct profile *input_read_path(struct input *input, const char *path, GError **error);
/* Replays a recording with the filters added to `options`, whose observer sees what passes them. */
struct profile *input_replay(struct input *input, struct source *source,
			     struct builder_options options, GError **error);
/* Fails if a filter has matched nothing in any file so far. */
bool input_check(const struct input *input, GError **error);
/* For builder_options.rename, with the input as `filter_data`. */
void input_name_region(void *input, struct region *region);
