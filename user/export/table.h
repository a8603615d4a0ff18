/* The tables that people read. Errors stay in the stream. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

struct table_options {
	bool threads, tree;
	size_t limit; /* rows in each table; 0 for all */
	size_t width; /* of the terminal; 0 leaves names whole */
	bool colour;
};

/* The heading, the tables in the profile's order, and a note on all that is not exact. */
void table_write(FILE *out, const struct profile *profile, const struct table_options *options);

/* Its parts, for views that put something else between the heading and the remarks. */
void table_write_heading(FILE *out, const struct profile *profile,
			 const struct table_options *options);
void table_write_tree(FILE *out, const struct profile *profile,
		      const struct table_options *options);
void table_write_remarks(FILE *out, const struct profile *profile,
			 const struct table_options *options);
