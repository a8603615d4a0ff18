/* Usage: phases NAME COUNT [NAME COUNT]... Runs each phase after a gate, then waits at one more. */
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

static pthread_barrier_t barrier;

TRACED unsigned mix(unsigned x)
{
	return x * 2654435761U + 1;
}

TRACED unsigned hot(unsigned x)
{
	return mix(x) + x;
}

TRACED unsigned rare(unsigned x)
{
	usleep(200);
	return x + 1;
}

/* Nearly all its time is in its calls of `hot`. */
TRACED unsigned burst(unsigned x)
{
	for (int i = 0; i < 1000000; i++)
		x = hot(x);
	return x;
}

/* A request of some microseconds, with a few calls that are too short to time by subtraction. */
TRACED unsigned request(unsigned x)
{
	for (int i = 0; i < 37; i++)
		x = hot(x);
	for (int i = 0; i < 20000; i++)
		__asm__ volatile("" : "+r"(x));
	return x;
}

/* A loop follows its call, and the first cheap instruction there is the loop's branch. */
TRACED unsigned rare_then_loop(unsigned x)
{
	x = rare(x);
	for (int i = 0; i < 20000; i++)
		__asm__ volatile("" : "+r"(x));
	return x;
}

TRACED void leap(jmp_buf back)
{
	longjmp(back, 1);
}

static void jump(bool traced)
{
	jmp_buf back;

	if (setjmp(back))
		return;
	if (traced)
		leap(back);
	longjmp(back, 1);
}

TRACED void meet(void)
{
	pthread_barrier_wait(&barrier);
	KEEP();
}

static void *run_meet(void *unused)
{
	meet();
	return unused;
}

static void *run_hot(void *unused)
{
	hot(1);
	return unused;
}

static void threads_at_once(long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	pthread_barrier_init(&barrier, NULL, count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], &small, run_meet, NULL))
			abort();
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

/* Calls `hot` and checks its results until there is input. */
static void busy(void)
{
	unsigned x = 0;

	while (!poll(&(struct pollfd){ .events = POLLIN }, 1, 0))
		for (int i = 0; i < 100; i++, x++)
			if (hot(x) != x * 2654435762U + 1)
				abort();
}

static unsigned work_for_a_while(unsigned x)
{
	for (int i = 0; i < 50000000; i++)
		__asm__ volatile("" : "+r"(x));
	return x;
}

static unsigned once(const char *phase, unsigned x)
{
	pthread_t thread;

	if (!strcmp(phase, "hot"))
		return hot(x);
	if (!strcmp(phase, "rare"))
		return rare(x);
	if (!strcmp(phase, "loops"))
		return rare_then_loop(x);
	if (!strcmp(phase, "requests"))
		return request(x);
	if (!strcmp(phase, "fits"))
		return burst(work_for_a_while(x));
	if (!strcmp(phase, "bursts"))
		return burst(x);
	if (!strcmp(phase, "busy"))
		busy();
	else if (!strcmp(phase, "jumps") || !strcmp(phase, "leaps"))
		jump(*phase == 'l');
	else if (strcmp(phase, "churn") || pthread_create(&thread, NULL, run_hot, NULL) ||
		 pthread_join(thread, NULL))
		abort();
	return x;
}

int main(int argc, char **argv)
{
	unsigned x = 0;

	for (int i = 1; i + 1 < argc; i += 2) {
		long count = strtol(argv[i + 1], NULL, 10);

		gate();
		if (!strcmp(argv[i], "threads"))
			threads_at_once(count);
		else
			while (count--)
				x = once(argv[i], x);
		printf("%u\n", x);
	}
	gate();
	return 0;
}
