/* A library for lifecycle.c that makes calls as soon as it is loaded. */
#include "target.h"

static volatile int calls;

TRACED void plugin_work(void)
{
	calls++;
}

__attribute__((constructor)) static void on_load(void)
{
	for (int i = 0; i < 7; i++)
		plugin_work();
}
