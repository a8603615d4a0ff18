#include "analysis/timeline.h"

static int64_t unix_ns_by(const struct anchor *anchor, uint64_t time_ns)
{
	return (int64_t)((uint64_t)anchor->unix_ns + (time_ns - anchor->time_ns));
}

void timeline_add(GArray *anchors, const struct anchor *anchor)
{
	if (anchors->len) {
		const struct anchor *last =
			&g_array_index(anchors, struct anchor, anchors->len - 1);
		__int128 step = (__int128)anchor->unix_ns - unix_ns_by(last, anchor->time_ns);

		if (anchor->time_ns < last->time_ns)
			return;
		if (anchor->utc_offset_s == last->utc_offset_s &&
		    ABS(step) <= (int64_t)anchor->uncertainty_ns + last->uncertainty_ns)
			return;
	}
	g_array_append_val(anchors, *anchor);
}

/* The anchor in force at `time_ns`. */
static const struct anchor *timeline_anchor(const GArray *anchors, uint64_t time_ns)
{
	static const struct anchor epoch;
	size_t low = 0, high = anchors->len;

	if (!high)
		return &epoch;
	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (g_array_index(anchors, struct anchor, middle).time_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	return &g_array_index(anchors, struct anchor, low);
}

int64_t timeline_unix_ns(const GArray *anchors, uint64_t time_ns)
{
	return unix_ns_by(timeline_anchor(anchors, time_ns), time_ns);
}

struct quantity timeline_format(const GArray *anchors, uint64_t time_ns, int digits)
{
	const struct anchor *anchor = timeline_anchor(anchors, time_ns);

	return format_moment(unix_ns_by(anchor, time_ns), anchor->utc_offset_s, digits);
}

struct quantity timeline_utc(const GArray *anchors, uint64_t time_ns)
{
	return format_moment(timeline_unix_ns(anchors, time_ns), 0, 9);
}

struct quantity timeline_clock(const GArray *anchors, uint64_t time_ns)
{
	struct quantity moment = timeline_format(anchors, time_ns, 6), clock;

	g_strlcpy(clock.text, moment.text + sizeof("YYYY-MM-DD"), sizeof("HH:MM:SS.UUUUUU"));
	return clock;
}
