/* Usage: calls FUNCTION COUNT THREADS. Each thread calls FUNCTION COUNT times, between two gates.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../../../tests/programs/target.h"

static long count;

/* Too short to hold a cheap instruction. */
TRACED long leaf(long x)
{
	return x * 3 + 1;
}

TRACED long fill(char *buffer, long x)
{
	memcpy(buffer, &x, sizeof(x));
	return x >> 1;
}

/* Begins with a push, calls others, and has no branch near its end. */
TRACED long caller(long x)
{
	return leaf(x) + leaf(x + 1) + x;
}

/* Has a buffer, so a stack protector's check comes before its return. */
TRACED long guarded(long x)
{
	char buffer[32];

	return fill(buffer, x) + x + buffer[0];
}

/* About 10 microseconds of work, in registers so that it takes the same in every run. */
TRACED long slice(long x)
{
	for (int i = 0; i < 8000; i++) {
		x = (long)((unsigned long)x * 2654435761U + 1);
		__asm__ volatile("" : "+r"(x));
	}
	return x;
}

/* With its callees, a small call tree of varying shape. */
TRACED long branchy(long x)
{
	long sum = caller(x);

	for (long i = 0; i < x % 3; i++)
		sum += guarded(x + i);
	return sum + (x % 7 ? 0 : caller(sum & 0xffff));
}

#define LOOP(function) \
	TRACED void *loop_##function(void *unused) \
	{ \
		for (long i = 0; i < count; i++) \
			function(i); \
		return unused; \
	}

LOOP(leaf)
LOOP(caller)
LOOP(guarded)
LOOP(slice)
LOOP(branchy)

static const struct {
	const char *name;
	void *(*run)(void *);
} loops[] = {
	{ "leaf", loop_leaf },	 { "caller", loop_caller },   { "guarded", loop_guarded },
	{ "slice", loop_slice }, { "branchy", loop_branchy },
};

int main(int argc, char **argv)
{
	long thread_count = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
	void *(*loop)(void *) = NULL;
	pthread_t threads[64];
	uint64_t start;
	clock_t cpu;

	for (size_t i = 0; thread_count && i < sizeof(loops) / sizeof(*loops); i++)
		if (!strcmp(argv[1], loops[i].name))
			loop = loops[i].run;
	if (!loop || thread_count > 64)
		return 2;
	count = strtol(argv[2], NULL, 10);

	gate();
	cpu = clock();
	start = now_ns();
	for (long i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, loop, NULL);
	for (long i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	measured("elapsed_ns", now_ns() - start);
	measured("cpu_ns", (clock() - cpu) * (1000000000 / CLOCKS_PER_SEC));
	gate();
	return 0;
}
