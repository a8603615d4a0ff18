/* What crosses between the library's caller and the code within: errors, options and calls. */
#pragma once

#include <spent/spent.h>

#include "analysis/builder.h"

/* Gives the caller a copy of `cause`, and is false. */
bool boundary_fail(struct spent_error **error, const GError *cause);
G_GNUC_PRINTF(3, 4)
bool boundary_refuse(struct spent_error **error, enum spent_error_code code, const char *format,
		     ...);

/* Copies a structure that begins with its size, from a caller built with any version's header. */
bool boundary_copy_options(void *to, size_t size, const void *from, GError **error);

/* Borrows the strings. */
struct spent_region boundary_region(const struct region *region);

struct call_relay {
	spent_call_fn *call;
	void *data;
};

/* Options for a builder that tells `relay`, which it borrows, of each call. */
struct builder_options boundary_relay_calls(struct call_relay *relay);

/* Takes `tables`. */
struct spent_profile *boundary_profile(struct profile *tables);
