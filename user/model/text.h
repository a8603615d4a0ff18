/* Makes untrusted bytes safe to show. The caller frees each result; NULL gives "". */
#pragma once

#include <stddef.h>

/*
 * Valid UTF-8 on one line that cannot steer a terminal: invalid bytes, controls and invisible
 * formatting characters become \n, \x1b or \u202e. Text that is already safe stays as it is.
 */
char *text_printable(const char *bytes);
/* The same, but newlines stay: for a whole message. */
char *text_printable_lines(const char *bytes);

/* How many terminal columns a printable text takes. */
size_t text_width(const char *printable);
/*
 * A printable name within `columns`. It loses its parameters first, then its template arguments,
 * then its middle.
 */
char *text_fit(const char *bytes, size_t columns);
