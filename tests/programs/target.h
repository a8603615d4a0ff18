/* What the live tests' C and C++ programs share. The helpers are inlined, so they get no rows. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline, unused))

/* A function that stays one function under its own name, at every level of optimisation. */
#ifdef __clang__
#define TRACED __attribute__((noinline, used))
#else
#define TRACED __attribute__((noipa, used))
#endif

/* After a call, keeps it from becoming a tail call; in a function, keeps calls of it alive. */
#define KEEP() __asm__ volatile("" ::: "memory")

/* Says "ready", then waits for a line or the end of standard input: the moment to attach. */
INLINE void gate(void)
{
	char byte;

	puts("ready");
	fflush(stdout);
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		;
}

INLINE uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Stays busy for at least `ns`, and returns for how long. */
INLINE uint64_t spin(uint64_t ns)
{
	uint64_t start = now_ns(), elapsed;

	do
		elapsed = now_ns() - start;
	while (elapsed < ns);
	return elapsed;
}

/* Hands the test a number that differs from run to run, apart from the output that it compares. */
INLINE void measured(const char *name, uint64_t value)
{
	fprintf(stderr, "measured %s %llu\n", name, (unsigned long long)value);
}
