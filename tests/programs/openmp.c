/* Each construct a known number of times, on teams of THREADS. test_presets.py does the sums. */
#include <omp.h>

#include "target.h"

#define THREADS 3

static volatile int sink, never;
static int stolen;

TRACED void static_loops(void)
{
	for (int round = 0; round < 5; round++) {
#pragma omp parallel for schedule(static)
		for (int i = 0; i < 30; i++)
			sink = i;
	}
}

TRACED void dynamic_loops(void)
{
#pragma omp parallel for schedule(dynamic)
	for (int i = 0; i < 30; i++)
		sink = i;
#pragma omp parallel
	for (int round = 0; round < 2; round++) {
#pragma omp for schedule(runtime) nowait
		for (int i = 0; i < 30; i++)
			sink = i;
	}
}

TRACED void synchronise(void)
{
#pragma omp parallel
	{
		for (int i = 0; i < 7; i++) {
#pragma omp barrier
		}
		for (int i = 0; i < 11; i++) {
#pragma omp critical
			sink++;
#pragma omp critical(named)
			sink++;
		}
	}
}

TRACED void nested(void)
{
#pragma omp parallel
	{
#pragma omp parallel num_threads(2)
		sink = 1;
	}
#pragma omp parallel if (never)
	sink = 2;
}

TRACED void tasks(void)
{
#pragma omp parallel
#pragma omp master
	{
		int submitter = omp_get_thread_num();

		for (int i = 0; i < 13; i++) {
#pragma omp task if (i)
			{
				if (omp_get_thread_num() != submitter)
					__atomic_add_fetch(&stolen, 1, __ATOMIC_RELAXED);
				spin(200000);
			}
		}
#pragma omp taskwait
#pragma omp taskyield
#pragma omp taskgroup
		{
#pragma omp task
			{
				if (omp_get_thread_num() != submitter)
					__atomic_add_fetch(&stolen, 1, __ATOMIC_RELAXED);
#pragma omp cancel taskgroup
			}
		}
	}
}

TRACED void teams(void)
{
#pragma omp teams num_teams(2)
	{
#pragma omp distribute
		for (int i = 0; i < 30; i++)
			sink = i;
#pragma omp parallel num_threads(1)
		sink = 3;
	}
}

int main(void)
{
	omp_set_num_threads(THREADS + 2);
	omp_set_num_threads(THREADS);
	static_loops();
	dynamic_loops();
	synchronise();
	nested();
	tasks();
	teams();
	measured("stolen", stolen);
	return 0;
}
