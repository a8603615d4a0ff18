/*
 * Bounds on a region's inclusive time that hold however busy the machine is: it is at least the
 * work() done inside it, and at most the time from before() to after() in its callers. after()
 * then idles, so a call that is ended late exceeds the bound.
 */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "target.h"

static volatile uint64_t least_ns, most_ns, before_ns;

INLINE void work(void)
{
	least_ns = least_ns + spin(200000);
}

INLINE void before(void)
{
	before_ns = now_ns();
}

INLINE void after(void)
{
	most_ns = most_ns + (now_ns() - before_ns);
	usleep(2000);
}

INLINE void report_bounds(void)
{
	measured("least_ns", least_ns);
	measured("most_ns", most_ns);
}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* A main() that waits at the gate, then runs the scenario that its argument names. */
#define SCENARIOS(...) \
	int main(int argc, char **argv) \
	{ \
		static const struct scenario scenarios[] = { __VA_ARGS__ }; \
\
		for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) \
			if (!strcmp(argv[1], scenarios[i].name)) { \
				gate(); \
				scenarios[i].run(); \
				report_bounds(); \
				return 0; \
			} \
		return 64; \
	}
