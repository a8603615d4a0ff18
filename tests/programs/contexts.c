/*
 * Three ucontext fibers on neighbouring stacks. Each runs `task`, which yields from inside 11
 * calls of `stage`; the scheduler resumes them from inside `resume`.
 */
#include <pthread.h>
#include <ucontext.h>

#include "bounds.h"

#define FIBERS 3
#define STAGES 11

static ucontext_t scheduler, fibers[FIBERS];
static volatile long total;

TRACED void chore(int fiber)
{
	work();
	total = total * 3 % 1000003 + fiber;
}

TRACED void stage(int fiber)
{
	chore(fiber);
	swapcontext(&fibers[fiber], &scheduler);
	chore(fiber);
	KEEP();
}

TRACED void task(int fiber)
{
	for (int i = 0; i < STAGES; i++)
		stage(fiber);
	KEEP();
}

TRACED void resume(int fiber)
{
	swapcontext(&scheduler, &fibers[fiber]);
	KEEP();
}

static void *resume_all(void *unused)
{
	for (int fiber = 0; fiber < FIBERS; fiber++)
		resume(fiber);
	return unused;
}

static void schedule(char (*stacks)[1 << 16], int rounds, int on_new_threads)
{
	for (int fiber = 0; fiber < FIBERS; fiber++) {
		getcontext(&fibers[fiber]);
		fibers[fiber].uc_stack = (stack_t){ stacks[fiber], 0, sizeof(*stacks) };
		fibers[fiber].uc_link = &scheduler;
		makecontext(&fibers[fiber], (void (*)(void))task, 1, fiber);
	}
	for (int round = 0; round < rounds; round++) {
		pthread_t thread;

		if (on_new_threads && !pthread_create(&thread, NULL, resume_all, NULL))
			pthread_join(thread, NULL);
		else
			resume_all(NULL);
	}
	printf("total %ld\n", total);
}

static char static_stacks[FIBERS][1 << 16];

static void one_thread(void)
{
	schedule(static_stacks, STAGES + 1, 0);
}

static void migrating(void)
{
	schedule(static_stacks, STAGES + 1, 1);
}

static void inside_thread_stack(void)
{
	char stacks[FIBERS][1 << 16];

	schedule(stacks, STAGES + 1, 0);
}

static void abandoned(void)
{
	schedule(static_stacks, STAGES, 0);
}

SCENARIOS({ "one-thread", one_thread }, { "migrating", migrating },
	  { "inside-thread-stack", inside_thread_stack }, { "abandoned", abandoned })
