/* A stack builder to feed by hand, and its tables. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "model/units.h"
#include "script.h"

static struct builder *builder;
static struct profile *profile;

static inline int start(void **state)
{
	(void)state;
	builder = builder_create(NULL);
	script_begin(builder_sink(builder));
	return 0;
}

static inline int stop(void **state)
{
	(void)state;
	g_clear_pointer(&builder, builder_destroy);
	g_clear_pointer(&profile, profile_destroy);
	return 0;
}

static inline void feed(struct event event)
{
	builder_sink(builder)->events(builder_sink(builder), &event, 1);
}

#define EVENT(what, time, ...) \
	feed((struct event){ .kind = EVENT_##what, .time_ns = time, __VA_ARGS__ })
#define ENTER(time, id, at, ...) EVENT(ENTER, time, .region = id, .frame = at, __VA_ARGS__)
#define RETURN(time, id, at, ...) EVENT(RETURN, time, .region = id, .frame = at, __VA_ARGS__)
#define KEYED(what, time, key, on) \
	EVENT(what, time, .region = SCRIPT_SPAN, .flags = SPAN_KEYED, .value = key, .thread = on)

static inline void look_at(uint64_t time_ns)
{
	script_end(builder_sink(builder), time_ns);
	profile_destroy(profile);
	profile = builder_snapshot(builder);
}

static inline const struct row *row(uint32_t region)
{
	g_autofree char *name = g_strdup_printf("r%u", region);
	const struct row *found = find_row(profile->tables.regions, name);

	assert_non_null(found);
	return found;
}

#define assert_totals(region, count, inclusive_ns, exclusive_ns) \
	do { \
		assert_int_equal(row(region)->tally.calls, count); \
		assert_int_equal(row(region)->tally.inclusive.wall_ns, inclusive_ns); \
		assert_int_equal(row(region)->tally.exclusive.wall_ns, exclusive_ns); \
	} while (0)
#define assert_about(got, expected) assert_in_range(got, (expected)*0.97, (expected)*1.03)

#define BUILDER_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
