/*
 * The tables of a run, as plain data: what every output is made from. A profile owns all that it
 * points to. Its strings are untrusted bytes. docs/fields.md defines the numbers.
 */
#pragma once

#include <glib.h>

#include "analysis/id_map.h"
#include "analysis/tally.h"
#include "model/sink.h"

struct row {
	const struct region *region;
	uint32_t region_id;
	struct tally tally;
	uint64_t net_inclusive_ns, net_exclusive_ns;
	uint64_t p50_ns, p90_ns, p99_ns;

	/* Below 1 for a sampled region. For any other, the estimates equal calls and net times. */
	double coverage;
	uint64_t estimated_calls, estimated_inclusive_ns, estimated_exclusive_ns;
	bool estimated;	   /* it is sampled, or unseen time of sampled children was taken out */
	bool rough;	   /* its estimates may be many times too low */
	bool counted_only; /* it has no times */

	/* Of inclusive time, or of a counter's count, over the threads or files that have it. */
	struct moments thread_spread, file_spread;
};

/* Arrays of struct row. Regions are ranked; the others are in order of name. */
struct tables {
	GArray *regions, *counters, *values;
};

/* A thread, or with `tid` 0 in profile.processes a whole process. */
struct part {
	int32_t pid, tid;
	char *name, *process_name;
	char *host;	 /* only in a merged profile */
	uint64_t folded; /* if not 0, it is the sum of this many ended threads, and `tid` is 0 */
	struct tables tables;
};

#define NO_NODE UINT32_MAX

/* A call path, all threads merged. A parent comes before its children. */
struct node {
	uint32_t parent; /* an index, or NO_NODE */
	uint32_t region_id;
	uint64_t calls;
	uint64_t unmeasured;		     /* of those */
	uint64_t inclusive_ns, exclusive_ns; /* inclusive is exclusive plus the children's */
	uint64_t net_inclusive_ns, net_exclusive_ns;
	uint64_t estimated_inclusive_ns, estimated_exclusive_ns;
};

enum limit {
	LIMIT_THREADS = 1 << 0,
	LIMIT_STACKS = 1 << 1,
	LIMIT_TREE = 1 << 2,
	LIMIT_DEPTH = 1 << 3,
	LIMIT_NOTES = 1 << 4,
};
#define LIMIT_KINDS 5
#define MAX_NOTES 100000

/* By bit number: a word for scripts, and a sentence for people. */
extern const struct limit_text {
	const char *name, *meaning;
} limit_texts[LIMIT_KINDS];

struct profile {
	struct run run;
	GArray *anchors;	  /* for analysis/timeline.h */
	struct progress progress; /* of the whole run */
	uint64_t from_ns, to_ns;  /* the time that the tables cover */
	bool windowed;		  /* that is less than the whole run */
	bool cut_short;		  /* the recording has no end */
	uint32_t limits;	  /* each enum limit that was reached */
	uint32_t files;		  /* how many runs were merged: at least 1 */
	GPtrArray *regions;	  /* struct region by id; NULL where there is none */
	struct tables tables;	  /* all threads merged */
	GArray *threads;	  /* struct part, by pid and tid */
	GArray *processes;	  /* struct part; empty unless there are several */
	GArray *tree;		  /* struct node */
	GArray *notes;		  /* struct note */
	GStringChunk *strings;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_destroy)

static inline const struct region *profile_region(const struct profile *profile, uint32_t id)
{
	return g_ptr_array_index(profile->regions, id);
}

static inline struct row *row_at(const GArray *rows, size_t index)
{
	return &g_array_index(rows, struct row, index);
}

/* Counts through the regions, the counters and then the values. NULL past the last. */
const struct row *tables_row(const struct tables *tables, size_t index);
size_t profile_count_notes(const struct profile *profile, enum note_kind kind);

static inline bool row_is_sampled(const struct row *row)
{
	return row->coverage < 1;
}

/* Whether probes took more than half of its exclusive time. */
bool row_is_mostly_probe_cost(const struct row *row);
/* What it ranks by: estimated exclusive time, less the part that was blocked where that is known.
 */
uint64_t row_weight(const struct row *row);
/* What its spreads are of: inclusive time, or the count where it has no times. */
int64_t row_amount(const struct row *row);
/* The name and, if there is one, the key: "query [SELECT 1]". The caller frees it. */
char *region_label(const struct region *region);

enum sort_key {
	SORT_EXCLUSIVE, /* by row_weight() */
	SORT_INCLUSIVE,
	SORT_CALLS,
	SORT_MEAN,
	SORT_P99,
	SORT_MAX,
	SORT_NAME,
	SORT_KEYS,
};

extern const char *const sort_key_names[SORT_KEYS];

bool parse_sort_key(const char *text, enum sort_key *key, GError **error);
/* Sorts the regions of every table. */
void profile_sort(struct profile *profile, enum sort_key key);

/* For those who make profiles. Strings are copied; what is returned moves with the next add. */
char *profile_string(struct profile *profile, const char *text);
void profile_set_run(struct profile *profile, const struct run *run);
void profile_set_region(struct profile *profile, uint32_t id, const struct region *region);
void profile_add_note(struct profile *profile, const struct note *note);
struct part *profile_add_part(struct profile *profile, GArray *parts, const struct part *names);
struct row *profile_add_row(struct profile *profile, struct tables *tables, uint32_t region_id);
/* Sets the net times, percentiles and estimates of an exact row from its tally. */
void row_derive(struct row *row);
/* Adds the row if it is new. `index` starts empty, and belongs with `tables`. */
struct row *profile_find_row(struct profile *profile, struct tables *tables, struct id_map *index,
			     uint32_t region_id);
/* Sets the nodes' inclusive times from their exclusive ones. */
void profile_sum_tree(struct profile *profile);
/* For when CPU time is known for only a part of it. */
void profile_drop_cpu_time(struct profile *profile);
/* Visits every array of rows: merged, of threads and of processes. */
void profile_each_table(struct profile *profile, void (*visit)(GArray *rows, void *data),
			void *data);
