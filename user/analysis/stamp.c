#include "analysis/stamp.h"

#include <stdlib.h>
#include <string.h>

#include "model/units.h"

#define YEAR "(?<year>\\d{4})"
#define DAY "(?<day>\\d{1,2})"
#define MONTH "(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
#define CLOCK \
	"(?<hour>\\d{1,2}):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d+))?)?" \
	"(?![\\d]|:\\d)(?:\\s*(?<half>[ap])m\\b)?"
#define ZONE \
	"(?:\\s*(?:utc|gmt)?(?<sign>[+-])(?<hours>\\d\\d?)(?::?(?<minutes>\\d\\d))?(?!\\d)" \
	"|\\s*(?<zone>[a-z]{1,5})\\b)?"

/* All but the last may be anywhere in a line. */
static const char *const forms[] = {
	/* RFC 3339, PostgreSQL, Python's logging, nginx's error log */
	"(?<!\\d)" YEAR "[-/.](?<month>\\d\\d?)[-/.]" DAY "(?:[t_]|,?\\s+)" CLOCK ZONE,
	/* Redis, nginx's access log, HTTP */
	"(?<!\\d)" DAY "[ /-]" MONTH "[ /-]" YEAR "(?::|,?\\s+)" CLOCK ZONE,
	/* ctime(), date(1), syslog */
	"\\b" MONTH "\\s+" DAY ",?\\s+" CLOCK ZONE "(?:\\s+" YEAR "\\b)?",
	/* Java's logging */
	"\\b" MONTH "\\s+" DAY ",?\\s+" YEAR ",?\\s+" CLOCK ZONE,
	/* Redis before version 5 */
	"(?<!\\d)" DAY " " MONTH " " CLOCK ZONE,
	"^[\\s[]*" CLOCK ZONE,
};

static const struct {
	const char *name;
	int minutes;
} zones[] = {
	{ "z", 0 },	 { "utc", 0 },	  { "gmt", 0 },	    { "wet", 0 },     { "west", 60 },
	{ "bst", 60 },	 { "cet", 60 },	  { "cest", 120 },  { "eet", 120 },   { "eest", 180 },
	{ "sast", 120 }, { "msk", 180 },  { "ist", 330 },   { "ist", 120 },   { "ist", 60 },
	{ "idt", 180 },	 { "hkt", 480 },  { "awst", 480 },  { "jst", 540 },   { "kst", 540 },
	{ "acst", 570 }, { "acdt", 630 }, { "aest", 600 },  { "aedt", 660 },  { "nzst", 720 },
	{ "nzdt", 780 }, { "ast", -240 }, { "adt", -180 },  { "est", -300 },  { "edt", -240 },
	{ "cst", -360 }, { "cst", 480 },  { "cdt", -300 },  { "mst", -420 },  { "mdt", -360 },
	{ "pst", -480 }, { "pdt", -420 }, { "akst", -540 }, { "akdt", -480 }, { "hst", -600 },
};

uint64_t stamp_fraction(const char *digits, uint64_t unit_ns, uint64_t *resolution_ns)
{
	uint64_t ns = 0;

	for (; g_ascii_isdigit(*digits) && unit_ns >= 10; digits++) {
		unit_ns /= 10;
		ns += unit_ns * (*digits - '0');
	}
	*resolution_ns = unit_ns;
	return ns;
}

/* Empty if the form lacks it. */
static char *part(const GMatchInfo *match, const char *name)
{
	g_autofree char *text = g_match_info_fetch_named(match, name);

	return g_ascii_strdown(text ? text : "", -1);
}

static int number(const GMatchInfo *match, const char *name)
{
	g_autofree char *text = part(match, name);

	return (int)strtol(text, NULL, 10);
}

static void read_zone(const GMatchInfo *match, struct stamp *stamp)
{
	g_autofree char *sign = part(match, "sign"), *name = part(match, "zone");

	if (*sign)
		stamp->utc_offsets_s[stamp->zone_count++] =
			(*sign == '-' ? -60 : 60) *
			(number(match, "hours") * 60 + number(match, "minutes"));
	for (size_t i = 0; i < G_N_ELEMENTS(zones); i++) {
		if (g_str_equal(name, zones[i].name))
			stamp->utc_offsets_s[stamp->zone_count++] = zones[i].minutes * 60;
	}
}

static bool read_clock(const GMatchInfo *match, struct stamp *stamp)
{
	g_autofree char *half = part(match, "half"), *seconds = part(match, "second");
	g_autofree char *fraction = part(match, "fraction");
	int hour = number(match, "hour"), minute = number(match, "minute");
	int second = number(match, "second");

	if (hour > (*half ? 12 : 23) || minute > 59 || second > 60)
		return false;
	if (*half)
		hour = hour % 12 + (*half == 'p' ? 12 : 0);
	stamp->of_day_ns = (int64_t)((hour * 3600 + minute * 60 + second) * NS_PER_S +
				     stamp_fraction(fraction, *seconds ? NS_PER_S : 60 * NS_PER_S,
						    &stamp->resolution_ns));
	return true;
}

static bool read_date(const GMatchInfo *match, struct stamp *stamp)
{
	static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
	g_autofree char *month = part(match, "month");

	if (!*month)
		return true;
	stamp->year = number(match, "year");
	stamp->day = number(match, "day");
	stamp->month = g_ascii_isdigit(*month) ? number(match, "month")
					       : (int)(strstr(months, month) - months) / 3 + 1;
	return g_date_valid_dmy(stamp->day, stamp->month, stamp->year ? stamp->year : 2000);
}

/* The match that starts first, since a log line may quote another time in its message. */
static GMatchInfo *find_form(const char *text)
{
	GMatchInfo *best = NULL;
	int best_start = G_MAXINT;

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_autoptr(GRegex) regex = g_regex_new(forms[i], G_REGEX_CASELESS, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		int start;

		if (!g_regex_match(regex, text, 0, &match) ||
		    !g_match_info_fetch_pos(match, 0, &start, NULL) || start >= best_start)
			continue;
		g_match_info_free(best);
		best = g_steal_pointer(&match);
		best_start = start;
	}
	return best;
}

bool stamp_parse(const char *text, struct stamp *stamp, const char **why)
{
	g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, 4096));
	/* This turns the no-break spaces of web pages and of some date formats into plain ones. */
	g_autofree char *plain = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL);
	g_autoptr(GMatchInfo) match = find_form(plain);

	*stamp = (struct stamp){ 0 };
	if (!match) {
		*why = g_regex_match_simple("\\b\\d\\d?[/.-]\\d\\d?[/.-]\\d\\d", plain, 0, 0)
			       ? "is ambiguous: write its date as YYYY-MM-DD"
			       : "is not a time; write it like 1.5s, 12:27:02.123, "
				 "'2023-05-31 12:27:02' or @1685536022";
		return false;
	}
	*why = "is not a date and time that exists";
	read_zone(match, stamp);
	return read_date(match, stamp) && read_clock(match, stamp);
}
