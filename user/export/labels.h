/* Printable names for regions, and the words that say which numbers are less than exact. */
#pragma once

#include "analysis/profile.h"

struct region_label {
	char *text;	       /* name, key and place; no other region of its kind has the same */
	char *place;	       /* what tells it from its namesakes, or NULL */
	const struct row *row; /* among the profile's totals, or NULL */
};

/*
 * An array of struct region_label by region id, with one more at the end for the path that
 * call_paths() adds. `text` is NULL where there is no region.
 */
GArray *region_labels(const struct profile *profile);

static inline const struct region_label *label_at(const GArray *labels, size_t region_id)
{
	return &g_array_index(labels, struct region_label, region_id);
}

/* The name and the key, printable and never empty. The caller frees it. */
char *plain_label(const struct region *region);
/* Such as "worker (tid 813, pid 812)", printable. The caller frees it. */
char *thread_title(const struct part *thread);

/* Its calls that did not simply return, each count after ", ". The caller frees it. */
GString *tally_marks(const struct tally *tally);
/* Such as "2 open, 1 unwound", or "" for an exact row. The caller frees it. */
char *row_marks(const struct row *row);
/* Printable lines: the remarks under the table, then each marked row. `limit` 0 gives them all. */
char **profile_marks(const struct profile *profile, size_t limit);

/* By enum ending. */
extern const char *const ending_names[];
