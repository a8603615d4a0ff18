#include "export/grid.h"

#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>

#include "model/text.h"
#include "model/units.h"

#define GAP "  "
#define LEAST_NAME_WIDTH 20

struct label {
	struct libscols_line *line;
	char *indent, *name, *marks;
};

struct grid {
	const struct table_options *options;
	const char *name_title;
	struct libscols_table *table;
	struct libscols_line *line;
	size_t cell;
	GArray *widths; /* of each column's widest cell */
	GArray *labels;
};

static void label_clear(void *data)
{
	struct label *label = data;

	g_free(label->indent);
	g_free(label->name);
	g_free(label->marks);
}

struct grid *grid_create(const struct table_options *options, const char *name_title)
{
	struct grid *grid = g_new(struct grid, 1);

	*grid = (struct grid){
		.options = options,
		.name_title = name_title,
		.table = scols_new_table(),
		.widths = g_array_new(FALSE, TRUE, sizeof(size_t)),
		.labels = g_array_new(FALSE, FALSE, sizeof(struct label)),
	};
	g_array_set_clear_func(grid->labels, label_clear);
	scols_table_set_termforce(grid->table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(grid->table, GAP);
	scols_table_enable_noencoding(grid->table, true);
	scols_table_enable_colors(grid->table, options->colour);
	return grid;
}

static void add_column(struct grid *grid, const char *title, int flags)
{
	struct libscols_column *column = scols_table_new_column(grid->table, title, 0, flags);

	scols_cell_set_color(scols_column_get_header(column), "bold");
}

void grid_column(struct grid *grid, const char *title)
{
	add_column(grid, title, SCOLS_FL_RIGHT);
	g_array_set_size(grid->widths, grid->widths->len + 1);
}

void grid_line(struct grid *grid, const char *indent, const char *name, const char *marks)
{
	struct label label = { NULL, g_strdup(indent), g_strdup(name),
			       marks && *marks ? g_strconcat(GAP, marks, NULL) : g_strdup("") };

	if (!grid->line)
		add_column(grid, grid->name_title, 0);
	grid->line = label.line = scols_table_new_line(grid->table, NULL);
	grid->cell = 0;
	g_array_append_val(grid->labels, label);
}

void grid_cell(struct grid *grid, const char *text, const char *colour)
{
	size_t *width = &g_array_index(grid->widths, size_t, grid->cell);

	*width = MAX(*width, text_width(text));
	scols_line_set_data(grid->line, grid->cell, text);
	if (colour)
		scols_cell_set_color(scols_line_get_cell(grid->line, grid->cell), colour);
	grid->cell++;
}

/* Hides the empty columns, and returns the width that the others leave for names. */
static size_t settle_columns(struct grid *grid)
{
	size_t used = 0;

	for (size_t i = 0; i < grid->widths->len; i++) {
		struct libscols_column *column = scols_table_get_column(grid->table, i);
		const char *title = scols_cell_get_data(scols_column_get_header(column));
		size_t width = g_array_index(grid->widths, size_t, i);

		if (width)
			used += MAX(width, strlen(title)) + strlen(GAP);
		else
			scols_column_set_flags(column, SCOLS_FL_HIDDEN);
	}
	return grid->options->width ? less(grid->options->width, used) : SIZE_MAX;
}

static void set_label(struct grid *grid, size_t index, size_t room)
{
	const struct label *label = &g_array_index(grid->labels, struct label, index);
	size_t width = less(room, text_width(label->indent) + text_width(label->marks));
	g_autofree char *name = text_fit(label->name, MAX(width, LEAST_NAME_WIDTH));
	g_autofree char *text = g_strconcat(label->indent, name, label->marks, NULL);

	/* Where no UTF-8 locale is installed, libsmartcols can loop for ever on other bytes. */
	g_autofree char *ascii = MB_CUR_MAX > 1 ? NULL : g_str_to_ascii(text, "C");

	scols_line_set_data(label->line, grid->widths->len, ascii ?: text);
}

void grid_write(struct grid *grid, FILE *out)
{
	size_t room = settle_columns(grid);

	for (size_t i = 0; i < grid->labels->len; i++)
		set_label(grid, i, room);
	scols_table_set_stream(grid->table, out);
	if (grid->line)
		scols_print_table(grid->table);
	scols_unref_table(grid->table);
	g_array_unref(grid->widths);
	g_array_unref(grid->labels);
	g_free(grid);
}

void write_line(FILE *out, const struct table_options *options, bool strong, const char *format,
		...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_autofree char *printable = text_printable(text);

	fprintf(out, strong && options->colour ? "\033[1m%s\033[0m\n" : "%s\n", printable);
}

void write_omission(FILE *out, uint64_t count)
{
	if (count)
		fprintf(out, "... and %s more; --limit 0 shows all\n", format_count(count).text);
}
