#include "plan/near_names.h"

#include <stdbool.h>
#include <string.h>

#define LENGTH_LIMIT 200

/* Edits from one to the other, with a swap as one and a change of case as none. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][LENGTH_LIMIT + 1];

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i - 1) % 3], *older = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			bool differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], older[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void near_names_offer(struct near_names *near, const char *name, const char *spelling)
{
	size_t wanted = strlen(near->wanted), length = strlen(spelling);
	size_t tolerance = CLAMP(wanted / 4, 1, 3);

	if (MAX(wanted, length) > MIN(MIN(wanted, length) + tolerance, LENGTH_LIMIT))
		return;

	size_t edits = distance(near->wanted, wanted, spelling, length);
	size_t place = 0;

	if (edits > tolerance)
		return;
	for (size_t i = 0; i < NEAR_NAMES && near->names[i]; i++) {
		if (strcmp(near->names[i], name) == 0)
			return;
		place += near->distances[i] <= edits;
	}
	if (place == NEAR_NAMES)
		return;
	g_free(near->names[NEAR_NAMES - 1]);
	for (size_t i = NEAR_NAMES - 1; i > place; i--) {
		near->names[i] = near->names[i - 1];
		near->distances[i] = near->distances[i - 1];
	}
	near->names[place] = g_strdup(name);
	near->distances[place] = edits;
}

char *near_names_question(const struct near_names *near)
{
	size_t count = 0;

	while (count < NEAR_NAMES && near->names[count] &&
	       near->distances[count] == near->distances[0])
		count++;
	if (!count)
		return NULL;

	GString *text = g_string_new("did you mean ");

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s%s", near->names[i],
				       i + 1 == count	? "?"
				       : i + 2 == count ? " or "
							: ", ");
	return g_string_free(text, FALSE);
}

void near_names_deinit(struct near_names *near)
{
	for (size_t i = 0; i < NEAR_NAMES; i++)
		g_free(near->names[i]);
}
