/* The native half of Native.java. Its caller is generated code, which cannot be probed. */
#include "target.h"

TRACED unsigned scramble(unsigned x)
{
	return x * 2654435761U;
}

TRACED unsigned Java_Native_mix(void *environment, void *class, unsigned x)
{
	(void)environment;
	(void)class;
	return scramble(x) + x;
}
