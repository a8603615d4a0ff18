/* Calls that come through a pointer and leave through another, so that no probe sees them end. */
#include "target.h"

static volatile long sink;

TRACED void leaf(void)
{
	sink++;
}

TRACED void nothing(void)
{
	KEEP();
}

static void (*volatile onward)(void) = nothing;

TRACED void brief(void)
{
	onward();
}

TRACED void deeper(void)
{
	for (int i = 0; i < 7; i++)
		leaf();
	KEEP();
}

TRACED void lasting(void)
{
	deeper();
	onward();
}

int main(void)
{
	static void (*volatile const calls[])(void) = { brief, deeper, lasting };

	calls[0]();
	calls[1]();
	calls[2]();
	return 0;
}
