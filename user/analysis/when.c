/*
 * A stamp may lack its year, its date or its zone, and the clock may have been stepped. So every
 * moment of the run that the stamp fits is collected, and there must be exactly one.
 */
#include "analysis/when.h"

#include <string.h>

#include "analysis/stamp.h"
#include "analysis/timeline.h"
#include "model/error.h"

#define DAY_NS ((int64_t)(86400 * NS_PER_S))
#define MAX_DAYS 4000
#define UNIX_EPOCH_JULIAN 719163
/* Zones differ by at least this, so in a shorter run a stamp cannot fit the wrong one by chance. */
#define SHORT_RUN_NS (900 * NS_PER_S)
/* Stands for the tracing machine's zone, which may change during the run. */
#define OWN_ZONE INT32_MIN

struct search {
	const struct profile *run;
	uint64_t resolution_ns;
	int found; /* 2 stands for more too */
	uint64_t time_ns;
};

/* The part of the run that one anchor governs. */
struct stretch {
	const struct anchor *anchor;
	uint64_t from_ns, to_ns;
};

static struct stretch stretch_at(const struct profile *run, size_t index)
{
	const struct anchor *anchor = &g_array_index(run->anchors, struct anchor, index);

	return (struct stretch){ anchor, anchor->time_ns,
				 index + 1 < run->anchors->len ? anchor[1].time_ns - 1
							       : run->progress.time_ns };
}

static void try_moment(struct search *search, struct stretch stretch, __int128 unix_ns)
{
	__int128 time_ns = unix_ns - stretch.anchor->unix_ns + stretch.anchor->time_ns;

	if (time_ns + search->resolution_ns <= stretch.from_ns || time_ns > stretch.to_ns)
		return;
	uint64_t found_ns = (uint64_t)MAX(time_ns, stretch.from_ns);

	/* A small step inside the stamp's own second makes two fits of one moment. */
	if (!search->found) {
		search->time_ns = found_ns;
		search->found = 1;
	} else if (MAX(found_ns, search->time_ns) - MIN(found_ns, search->time_ns) >
		   search->resolution_ns) {
		search->found = 2;
	}
}

static bool is_on_day(const struct stamp *stamp, int64_t day)
{
	GDate date;

	g_date_clear(&date, 1);
	g_date_set_julian(&date, (guint32)(day + UNIX_EPOCH_JULIAN));
	return (!stamp->year || stamp->year == g_date_get_year(&date)) &&
	       (!stamp->month || (stamp->month == (int)g_date_get_month(&date) &&
				  stamp->day == g_date_get_day(&date)));
}

static void try_zone(struct search *search, const struct stamp *stamp, int32_t utc_offset_s)
{
	for (size_t i = 0; i < search->run->anchors->len; i++) {
		struct stretch stretch = stretch_at(search->run, i);
		int64_t offset_s =
			utc_offset_s == OWN_ZONE ? stretch.anchor->utc_offset_s : utc_offset_s;
		int64_t first = stretch.anchor->unix_ns / DAY_NS - 2;
		int64_t days =
			(int64_t)MIN(less(stretch.to_ns, stretch.from_ns) / DAY_NS + 5, MAX_DAYS);

		for (int64_t day = first; day < first + days; day++) {
			if (is_on_day(stamp, day))
				try_moment(search, stretch,
					   (__int128)day * DAY_NS + stamp->of_day_ns -
						   (__int128)offset_s * NS_PER_S);
		}
	}
}

static int32_t local_offset_s(const struct profile *run)
{
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_local(run->run.anchor.unix_ns / (int64_t)NS_PER_S);

	return (int32_t)(g_date_time_get_utc_offset(start) / G_TIME_SPAN_SECOND);
}

static void try_stamp(struct search *search, const struct stamp *stamp)
{
	search->resolution_ns = stamp->resolution_ns;
	for (int i = 0; i < stamp->zone_count; i++)
		try_zone(search, stamp, stamp->utc_offsets_s[i]);
	if (stamp->zone_count)
		return;
	try_zone(search, stamp, OWN_ZONE);
	/* Containers log in UTC, and log viewers show the reader's own zone. */
	if (!search->found && search->run->progress.time_ns < SHORT_RUN_NS) {
		try_zone(search, stamp, 0);
		try_zone(search, stamp, local_offset_s(search->run));
	}
}

/* Seconds, milliseconds, microseconds or nanoseconds: the number of digits says which. */
static bool try_unix_time(struct search *search, const char *text)
{
	const char *digits = text + (*text == '@');
	size_t count = strspn(digits, "0123456789");
	const char *fraction = digits + count + (digits[count] == '.' || digits[count] == ',');
	uint64_t unit_ns = count <= 11	 ? NS_PER_S
			   : count <= 14 ? NS_PER_MS
			   : count <= 17 ? NS_PER_US
					 : 1;

	if (count < (*text == '@' ? 1 : 10) || count > 19 ||
	    fraction[strspn(fraction, "0123456789")])
		return false;
	__int128 unix_ns = (__int128)g_ascii_strtoull(digits, NULL, 10) * unit_ns +
			   stamp_fraction(fraction, unit_ns, &search->resolution_ns);

	for (size_t i = 0; i < search->run->anchors->len; i++)
		try_moment(search, stretch_at(search->run, i), unix_ns);
	return true;
}

static bool try_offset(struct search *search, const char *text)
{
	uint64_t ns, length_ns = search->run->progress.time_ns;

	if (!parse_duration(text + (*text == '+' || *text == '-'), &ns, NULL))
		return false;
	search->time_ns = *text == '-' ? length_ns - ns : ns;
	search->resolution_ns = 1;
	search->found = ns <= length_ns;
	return true;
}

bool when_parse(const char *text, const struct profile *run, struct when *when, GError **error)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	struct search search = { .run = run };
	const char *why = NULL;
	struct stamp stamp;

	if (!try_unix_time(&search, trimmed) && !try_offset(&search, trimmed) &&
	    stamp_parse(trimmed, &stamp, &why)) {
		try_stamp(&search, &stamp);
		why = NULL;
	}
	if (search.found == 1) {
		*when = (struct when){ search.time_ns, search.resolution_ns };
		return true;
	}
	if (!why)
		why = search.found
			      ? "is ambiguous: it came more than once; give its date and zone, "
				"or an offset"
			      : "is outside the recording";
	return fail(error, ERROR_USAGE, "'%s' %s\n  the recording runs from %s to %s (0s to %s)",
		    trimmed, why, timeline_format(run->anchors, 0, 6).text,
		    timeline_format(run->anchors, run->progress.time_ns, 6).text,
		    format_offset(run->progress.time_ns).text);
}
