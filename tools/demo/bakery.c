/* The demo's target: three bakers share one oven. It knows nothing of the tracer. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define STEP __attribute__((noinline))

static pthread_mutex_t oven = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile unsigned dough;

static inline __attribute__((always_inline)) void work(unsigned strokes)
{
	for (unsigned i = 0; i < strokes; i++)
		dough = dough * 31 + i;
}

STEP void weigh(void)
{
	work(40000);
}

STEP void knead(unsigned order)
{
	work(order % 50 ? 200000 : 3000000);
}

STEP void make_dough(unsigned order)
{
	for (int ingredient = 0; ingredient < 4; ingredient++)
		weigh();
	knead(order);
	work(10000);
}

STEP void wait_for_oven(void)
{
	pthread_mutex_lock(&oven);
	work(1);
}

STEP void bake(void)
{
	wait_for_oven();
	usleep(1500);
	pthread_mutex_unlock(&oven);
	work(1);
}

STEP void fill_order(unsigned order)
{
	make_dough(order);
	bake();
	work(20000);
}

static void *baker(void *unused)
{
	for (unsigned order = 1; order; order++)
		fill_order(order);
	return unused;
}

int main(void)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		if (pthread_create(&thread, NULL, baker, NULL))
			return 1;
	puts("open");
	fflush(stdout);
	sleep(60);
	return 0;
}
