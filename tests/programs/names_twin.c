/* Static functions with the names of two in names.c. */
#include "target.h"

int call_other_twin(int number);

static volatile int sink;

static TRACED int twin(int number)
{
	return number - 2 * sink;
}

static __attribute__((noinline)) int scaled(int number, int mode)
{
	for (int i = 0; i < mode; i++)
		sink ^= number % mode;
	return sink;
}

int call_other_twin(int number)
{
	return twin(number) + scaled(number, 5);
}
