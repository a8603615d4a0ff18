/* Times a loop of cheap steps, bare and with three markers in each. */
#include <spent/mark.h>

#include <stdlib.h>

#include "../../../tests/programs/target.h"

static volatile long sink;

TRACED void bare(long number)
{
	sink = number;
}

TRACED void marked(long number)
{
	SPENT_SCOPE("step");
	sink = number;
	SPENT_COUNT("steps", number);
}

static uint64_t time_loop(void (*step)(long), long count)
{
	uint64_t start = now_ns();

	for (long i = 0; i < count; i++)
		step(i);
	return now_ns() - start;
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	measured("bare", time_loop(bare, count));
	measured("marked", time_loop(marked, count));
	return 0;
}
