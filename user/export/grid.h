/* A text table whose last column is an untrusted name, which is shortened to fit the terminal. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

#include "export/table.h"

struct grid;

/* The colours of libsmartcols: "bold", "red", "yellow". Both arguments are borrowed. */
struct grid *grid_create(const struct table_options *options, const char *name_title);
/* Adds a right-aligned column. One in which no line has text is left out. */
void grid_column(struct grid *grid, const char *title);

/* Starts a line. `indent` is printable and goes before the name; `marks`, or NULL, after it. */
void grid_line(struct grid *grid, const char *indent, const char *name, const char *marks);
/* The line's next cell, which is printable. `colour` may be NULL. */
void grid_cell(struct grid *grid, const char *text, const char *colour);

/* Writes the table, if it has lines, and frees it. */
void grid_write(struct grid *grid, FILE *out);

/* Writes a line with anything unsafe escaped, in bold if `strong` and colour is on. */
void write_line(FILE *out, const struct table_options *options, bool strong, const char *format,
		...) G_GNUC_PRINTF(4, 5);
/* Says how many rows the limit left out, if any. */
void write_omission(FILE *out, uint64_t count);
