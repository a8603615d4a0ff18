/* The error domain of the whole program. A message says what failed, on what, and what to do. */
#pragma once

#include <glib.h>

#define SPENT_ERROR (g_quark_from_static_string("spent"))

enum error_code {
	ERROR_USAGE, /* a wrong option, selector or value */
	ERROR_NO_PROCESS,
	ERROR_PRIVILEGE,
	ERROR_NO_MATCH,
	ERROR_DAMAGED, /* a file that is not what it should be */
	ERROR_LIMIT,
	ERROR_UNSUPPORTED,
	ERROR_SYSTEM,
};

/* Sets *error, and is false: `return fail(error, ERROR_USAGE, "...", ...)`. */
#define fail(error, code, ...) (g_set_error(error, SPENT_ERROR, code, __VA_ARGS__), FALSE)
