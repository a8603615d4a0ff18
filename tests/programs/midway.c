/* Waits at its gates from inside calls, so a tracer comes and goes while they are in progress. */
#include "bounds.h"

TRACED void task(void)
{
	work();
}

TRACED void waiter(void)
{
	gate();
	task();
	KEEP();
}

TRACED void session(void)
{
	waiter();
	task();
	KEEP();
}

int main(void)
{
	for (int i = 0; i < 3; i++)
		session();
	return 0;
}
