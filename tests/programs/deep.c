/* Recursion 100,000 calls deep, direct and mutual. */
#include "bounds.h"

#define DEPTH 100000

static volatile int sink;

TRACED int descend(int n)
{
	if (!n) {
		work();
		return 0;
	}
	sink = descend(n - 1);
	return sink + 1;
}

TRACED int pong(int n);

TRACED int ping(int n)
{
	sink = pong(n - 1);
	return sink + 1;
}

TRACED int pong(int n)
{
	if (!n) {
		work();
		return 0;
	}
	sink = ping(n - 1);
	return sink + 1;
}

static void direct(void)
{
	before();
	sink = descend(DEPTH - 1);
	after();
	printf("%d\n", sink);
}

static void mutual(void)
{
	before();
	sink = ping(DEPTH - 1);
	after();
	printf("%d\n", sink);
}

SCENARIOS({ "direct", direct }, { "mutual", mutual })
