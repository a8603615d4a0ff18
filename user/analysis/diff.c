#include "analysis/diff.h"

#include <stdlib.h>
#include <string.h>

/* Keeps every difference of two times within an int64_t, whatever a file claims. */
static uint64_t capped_sum(uint64_t a, uint64_t b)
{
	return MIN(a + MIN(b, INT64_MAX / 4), INT64_MAX / 4);
}

/* Returns the profile's total. Modules do not count, since their names carry versions. */
static uint64_t add_side(struct diff *diff, GHashTable *index, const struct profile *profile,
			 bool is_new)
{
	const GArray *rows = profile->tables.regions;
	uint64_t total_ns = 0;

	for (size_t i = 0; i < rows->len; i++) {
		const struct row *row = row_at(rows, i);
		char *label = region_label(row->region);
		uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(index, label));
		uint64_t ns = row->estimated_exclusive_ns;

		if (!place) {
			g_array_append_vals(diff->changes,
					    &(struct change){ .region = row->region }, 1);
			place = diff->changes->len;
		}
		g_hash_table_insert(index, label, GUINT_TO_POINTER(place));
		struct change *change = change_at(diff, place - 1);
		struct side *side = is_new ? &change->new : &change->old;

		side->present = true;
		side->timed |= !row->counted_only;
		side->estimated |= row->estimated;
		side->calls += row->estimated_calls;
		side->exclusive_ns = capped_sum(side->exclusive_ns, ns);
		side->inclusive_ns = capped_sum(side->inclusive_ns, row->estimated_inclusive_ns);
		total_ns = capped_sum(total_ns, ns);
	}
	return total_ns;
}

/* Added calls are priced as the old ones were; the rest of the change is in the price. */
static void explain(struct change *change)
{
	const struct side *old = &change->old, *new = &change->new;

	if (!change_is_timed(change))
		return;
	uint64_t at_old_price = old->calls   ? capped_sum(0, whole((long double)old->exclusive_ns *
								   new->calls / old->calls))
				: new->calls ? new->exclusive_ns
					     : old->exclusive_ns;

	change->exclusive_ns = (int64_t)(new->exclusive_ns - old->exclusive_ns);
	change->from_calls_ns = (int64_t)(at_old_price - old->exclusive_ns);
	change->from_speed_ns = change->exclusive_ns - change->from_calls_ns;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int64_t first = llabs(a->exclusive_ns), second = llabs(b->exclusive_ns);

	return first != second ? (first < second) - (first > second)
			       : strcmp(a->region->name, b->region->name);
}

void diff_init(struct diff *diff, const struct profile *old, const struct profile *new)
{
	g_autoptr(GHashTable) index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	*diff = (struct diff){ .old = old,
			       .new = new,
			       .changes = g_array_new(FALSE, FALSE, sizeof(struct change)) };
	diff->old_total_ns = add_side(diff, index, old, false);
	diff->new_total_ns = add_side(diff, index, new, true);
	for (size_t i = 0; i < diff->changes->len; i++)
		explain(change_at(diff, i));
	g_array_sort(diff->changes, compare_changes);
}

static bool grew(uint64_t old_ns, uint64_t new_ns, double share, uint64_t least_ns)
{
	return new_ns >= least_ns && (double)less(new_ns, old_ns) > (double)old_ns * share;
}

void diff_gate(struct diff *diff, double fail_above, uint64_t least_ns)
{
	diff->gated = true;
	diff->fail_above = fail_above;
	diff->total_fails = grew(diff->old_total_ns, diff->new_total_ns, fail_above, least_ns);
	for (size_t i = 0; i < diff->changes->len; i++) {
		struct change *change = change_at(diff, i);

		change->fails =
			change->old.timed && grew(change->old.exclusive_ns,
						  change->new.exclusive_ns, fail_above, least_ns);
		diff->failures += change->fails;
	}
}

void diff_deinit(struct diff *diff)
{
	g_clear_pointer(&diff->changes, g_array_unref);
}
