/* The lines of `spent top`: a profile as text, in the view and order that were chosen. */
#pragma once

#include "analysis/profile.h"

enum top_view {
	TOP_REGIONS,
	TOP_THREADS,
	TOP_TREE,
};

enum top_column {
	TOP_CALLS,
	TOP_INCLUSIVE,
	TOP_EXCLUSIVE,
	TOP_BLOCKED,
	TOP_MEAN,
	TOP_P99,
	TOP_MAX,
	TOP_COLUMNS,
};

struct top_choices {
	enum top_view view;
	enum sort_key sort;
	bool totals; /* since the last reset, and not rates in the last interval */
};

/* It borrows from its profile. */
struct top_line {
	uint64_t identity;	   /* the same in the next profile, to keep the selection on it */
	const struct part *thread; /* set for a thread's heading, which has nothing else */
	const struct row *row;	   /* NULL in the tree */
	const struct region *region;
	const char *label;
	bool namesake, sampled;
	uint32_t depth;
	uint64_t calls, inclusive_ns, exclusive_ns;
};

struct top_lines {
	struct top_choices choices;
	struct profile *profile;
	GArray *lines, *labels;
};

/* Sorts `profile`, and borrows it. */
void top_lines_init(struct top_lines *lines, struct profile *profile, struct top_choices choices);
void top_lines_deinit(struct top_lines *lines);

static inline const struct top_line *top_line_at(const struct top_lines *lines, size_t index)
{
	return &g_array_index(lines->lines, struct top_line, index);
}

/* NULL for a column that this view does not have. */
const char *top_title(const struct top_lines *lines, enum top_column column);
bool top_sorts_by(const struct top_lines *lines, enum top_column column);
/* Printable texts, which the caller frees. */
char *top_cell(const struct top_lines *lines, const struct top_line *line, enum top_column column);
char *top_name(const struct top_line *line, size_t width);
