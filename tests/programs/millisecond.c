/* 53 calls of 1 ms that leave by three different ways, with short nested calls between them. */
#include <sys/param.h>

#include "bounds.h"

static volatile int sink;
static uint64_t shortest_inside_ns = UINT64_MAX, shortest_around_ns = UINT64_MAX;

TRACED int brief(int x)
{
	sink += x;
	return sink;
}

TRACED int batch(int i)
{
	return brief(i) + brief(-i);
}

TRACED int millisecond(int i)
{
	uint64_t spun = spin(1000000);

	least_ns += spun;
	shortest_inside_ns = MIN(shortest_inside_ns, spun);
	if (i % 3 == 0)
		return 1;
	if (i % 3 == 1)
		return sink * i + 2;
	sink++;
	return sink;
}

int main(void)
{
	int sum = 0;

	gate();
	for (int i = 0; i < 53; i++) {
		uint64_t earlier_ns = most_ns;

		before();
		sum += millisecond(i);
		after();
		shortest_around_ns = MIN(shortest_around_ns, most_ns - earlier_ns);
		sum += batch(i);
	}
	printf("sum %d\n", sum);
	measured("shortest_inside_ns", shortest_inside_ns);
	measured("shortest_around_ns", shortest_around_ns);
	report_bounds();
	return 0;
}
