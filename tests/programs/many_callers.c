/* A function turns hot from one place, and is then called once from each of 2,000 others. */
#include "target.h"

#define TEN(code) code code code code code code code code code code

static volatile long sink;

TRACED void inner(void)
{
	sink++;
}

/* Its only exit is single-stepped, so it moves to its callers. */
TRACED void common(void)
{
	inner();
	sink++;
}

TRACED void rest(void)
{
	usleep(200);
	KEEP();
}

// NOLINTNEXTLINE(readability-function-size): its size is the point
int main(void)
{
	for (int i = 0; i < 5003; i++)
		common();
	TEN(TEN(TEN(common(); inner(); common(); rest();)))
	return 0;
}
