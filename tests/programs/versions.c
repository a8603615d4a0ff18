/* With LIBRARY, two versions of one function, the old passing its call on. Else, calls of both. */
#include "target.h"

#ifdef LIBRARY

static volatile int sink;

TRACED int convert_new(int number, int base)
{
	return number * base + sink;
}

TRACED int convert_old(int number)
{
	return convert_new(number, 10) + 1;
}

__asm__(".symver convert_old, convert@V1\n.symver convert_new, convert@@V2");

#else

int convert(int number, int base);
int convert_v1(int number);
__asm__(".symver convert_v1, convert@V1");

int main(void)
{
	int total = 0;

	for (int i = 0; i < 7; i++)
		total += convert(i, 2);
	for (int i = 0; i < 11; i++)
		total += convert_v1(i);
	printf("%d\n", total);
	return 0;
}

#endif
