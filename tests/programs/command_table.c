/*
 * Runs commands through a table, as a server does: thousands of fast ones, then a slow one. All
 * end in a tail call of reply(), so the slow one shares its exit with the hot ones. Half of the
 * slow one's time is in sort_keys(), which it reaches by a tail call too.
 */
#include <stdbool.h>

#include "target.h"

static volatile uint64_t result;

static inline void work(int rounds)
{
	for (int i = 0; i < rounds; i++)
		result = result * 3 + 1;
}

TRACED void reply(void)
{
	work(50);
}

TRACED void get(void)
{
	work(100);
	reply();
}

TRACED bool matches(void)
{
	work(50);
	return result == 1;
}

TRACED void sort_keys(void)
{
	work(5000000);
	reply();
}

TRACED void keys(void)
{
	for (int i = 0; i < 100000; i++)
		matches();
	sort_keys();
}

static void (*volatile commands[])(void) = { get, keys };

TRACED void execute(int command)
{
	commands[command]();
	KEEP();
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (unsigned i = 1;; i++)
		execute(i % 100000 == 0);
}
