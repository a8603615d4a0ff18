/* The answers to a report's questions about single calls and single regions. */
#pragma once

#include "analysis/neighbours.h"
#include "analysis/shortlist.h"
#include "export/table.h"

/* Each member is all zero unless its question was asked. */
struct answers {
	struct shortlist slowest;
	uint64_t at_ns;
	struct shortlist in_flight, just_ended;
	struct neighbours neighbours;
	struct tally durations; /* for the histogram */

	/* The regions asked about, as typed; borrowed. */
	const char *slowest_of, *callers_of, *histogram_of;
};

/* The answers in place of the tables, between the profile's heading and its remarks. */
void answers_write_table(FILE *out, const struct profile *profile, const struct answers *answers,
			 const struct table_options *options);
/* The summary, with a member for each answer. */
void answers_write_json(FILE *out, const struct profile *profile, const struct answers *answers);
void answers_deinit(struct answers *answers);
