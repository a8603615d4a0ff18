/* The numbers of a row and of a run, under the JSON summary's names, for the flat formats. */
#pragma once

#include "analysis/profile.h"

enum field_type {
	FIELD_TOTAL,	 /* it only grows as a run goes on */
	FIELD_LEVEL,	 /* it may also fall */
	FIELD_STATISTIC, /* of the durations of ended calls */
};

struct field {
	const char *name; /* one that ends in _ns is a time */
	const char *meaning;
	enum field_type type;
	bool known;
	uint64_t value;
};

struct row_fields {
	struct field at[24];
};

struct run_fields {
	struct field at[7];
};

/* With `row` NULL, only their names, meanings and types are of use. */
struct row_fields row_fields(const struct profile *profile, const struct row *row);
struct run_fields run_fields(const struct profile *profile);
