/* After the gate: 7 calls of outer(), each with a marker and 3 calls of inner(). */
#include <spent/mark.h>

#include "target.h"

TRACED void inner(void)
{
	usleep(2000);
	KEEP();
}

TRACED void outer(void)
{
	SPENT_SCOPE("marked");

	for (int i = 0; i < 3; i++)
		inner();
}

int main(void)
{
	gate();
	for (int i = 0; i < 7; i++)
		outer();
	return 0;
}
