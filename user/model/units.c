#include "model/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/error.h"

struct unit {
	const char *names; /* each between spaces */
	uint64_t scale;
};

static const struct unit duration_units[] = {
	{ " ns nsec ", 1 },
	{ " us usec µs μs ", NS_PER_US },
	{ " ms msec ", NS_PER_MS },
	{ "  s sec secs second seconds ", NS_PER_S },
	{ " m min mins minute minutes ", 60 * NS_PER_S },
	{ " h hr hour hours ", 3600 * NS_PER_S },
	{ " d day days ", 86400 * NS_PER_S },
	{ NULL, 0 },
};

static const struct unit size_units[] = {
	{ "  b ", 1 },
	{ " k kb kib ", 1 << 10 },
	{ " m mb mib ", 1 << 20 },
	{ " g gb gib ", 1 << 30 },
	{ NULL, 0 },
};

static const char *skip_spaces(const char *text)
{
	while (g_ascii_isspace(*text))
		text++;
	return text;
}

/* Plain decimals only, and with 64 bits of precision: strtod() would round a long offset. */
static bool read_number(const char **cursor, long double *number)
{
	const char *at = skip_spaces(*cursor);
	long double digits = 0, divisor = 1;
	int count = 0;

	for (; g_ascii_isdigit(*at); at++, count++)
		digits = digits * 10 + (*at - '0');
	if (*at == '.') {
		for (at++; g_ascii_isdigit(*at); at++, count++) {
			digits = digits * 10 + (*at - '0');
			divisor *= 10;
		}
	}
	*number = digits / divisor;
	*cursor = skip_spaces(at);
	return count > 0 && count < 40;
}

/* Adds one number and its unit to `total`. Only a number that stands `alone` may lack the unit. */
static bool read_term(const char **cursor, const struct unit *units, bool alone, long double *total)
{
	long double number;

	if (!read_number(cursor, &number))
		return false;
	size_t length = strcspn(*cursor, "0123456789. \t\r\n");
	g_autofree char *name = g_ascii_strdown(*cursor, (gssize)length);
	g_autofree char *word = g_strconcat(" ", name, " ", NULL);

	*cursor = skip_spaces(*cursor + length);
	if (!length && (!alone || **cursor))
		return false;
	for (; units->names; units++) {
		if (strstr(units->names, word)) {
			*total += number * units->scale;
			return true;
		}
	}
	return false;
}

bool parse_duration(const char *text, uint64_t *ns, GError **error)
{
	const char *at = text;
	long double total = 0;

	do {
		if (!read_term(&at, duration_units, at == text, &total))
			return fail(error, ERROR_USAGE,
				    "'%s' is not a duration; write it like 10s, 1.5ms or 2m30s",
				    text);
	} while (*at);
	if (total >= 0x1p62L)
		return fail(error, ERROR_USAGE, "the duration '%s' is over 146 years", text);
	*ns = (uint64_t)roundl(total);
	return true;
}

bool parse_size(const char *text, uint64_t *bytes, GError **error)
{
	const char *at = text;
	long double total = 0;

	if (!read_term(&at, size_units, true, &total) || *at || total >= 0x1p62L)
		return fail(error, ERROR_USAGE, "'%s' is not a size; write it like 64K or 8M",
			    text);
	*bytes = (uint64_t)roundl(total);
	return true;
}

bool parse_percent(const char *text, double *share, GError **error)
{
	const char *at = text;
	long double number;

	if (!read_number(&at, &number) || *skip_spaces(at + (*at == '%')))
		return fail(error, ERROR_USAGE,
			    "'%s' is not a percentage; write it like 5%% or 0.5%%", text);
	if (*at != '%' && number > 0 && number < 1)
		return fail(error, ERROR_USAGE, "'%s' could be %Lg%% or %Lg%%; add the %% sign",
			    text, number, number * 100);
	*share = (double)(number / 100);
	return true;
}

G_GNUC_PRINTF(1, 2) static struct quantity quantity(const char *format, ...)
{
	struct quantity result;
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static struct quantity three_digits(double number, const char *unit)
{
	return quantity("%.*f %s", number < 9.995 ? 2 : number < 99.95 ? 1 : 0, number, unit);
}

struct quantity format_duration(uint64_t ns)
{
	double time = (double)ns;

	if (ns < 1000)
		return quantity("%" PRIu64 " ns", ns);
	if (time < 999.5e3)
		return three_digits(time / 1e3, "us");
	if (time < 999.5e6)
		return three_digits(time / 1e6, "ms");
	if (time < 999.5e9)
		return three_digits(time / 1e9, "s");
	return time < 7200e9 ? three_digits(time / 60e9, "min") : three_digits(time / 3600e9, "h");
}

struct quantity format_offset(uint64_t ns)
{
	uint64_t fraction = ns % NS_PER_S;
	int digits = 9;

	if (!fraction)
		return quantity("%" PRIu64 "s", ns / NS_PER_S);
	for (; fraction % 10 == 0; fraction /= 10)
		digits--;
	return quantity("%" PRIu64 ".%0*" PRIu64 "s", ns / NS_PER_S, digits, fraction);
}

struct quantity format_size(uint64_t bytes)
{
	g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autofree char *plain = g_str_to_ascii(text, "C"); /* GLib puts in a no-break space */

	return quantity("%s", plain);
}

struct quantity format_count(uint64_t count)
{
	struct quantity digits = quantity("%" PRIu64, count), result = { "" };
	size_t length = strlen(digits.text);
	char *to = result.text;

	for (size_t i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits.text[i];
	}
	return result;
}

struct quantity format_percent(double share)
{
	double size = fabs(share);

	return quantity("%.*f%%", size >= 0.00005 && size < 0.001 ? 2 : 1, share * 100);
}

struct quantity format_moment(int64_t unix_ns, int32_t utc_offset_s, int digits)
{
	const int64_t second = NS_PER_S;
	int64_t fraction = (unix_ns % second + second) % second;
	int minutes = CLAMP(utc_offset_s, -86399, 86399) / 60;
	g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(
		unix_ns / second - (unix_ns % second < 0) + (int64_t)minutes * 60);
	g_autofree char *whole = g_date_time_format(moment, "%Y-%m-%dT%H:%M:%S");
	struct quantity zone = quantity("%c%02d:%02d", minutes < 0 ? '-' : '+', ABS(minutes) / 60,
					ABS(minutes) % 60);

	return quantity("%s%.*s%s", whole, digits ? digits + 1 : 0,
			quantity(".%09" PRId64, fraction).text, minutes ? zone.text : "Z");
}
