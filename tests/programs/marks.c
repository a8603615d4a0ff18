/* Every kind of marker, in C. */
#define SPENT_GROUP "work"
#include <spent/mark.h>

#include <string.h>

#include "target.h"

TRACED uint64_t step(int number)
{
	SPENT_SCOPE("step");
	SPENT_VALUE("number", number - 3);
	if (number % 2)
		return 0;
	SPENT_DEV_SCOPE("inner");
	SPENT_DEV_COUNT("even", 1);
	return spin(1000000);
}

int main(void)
{
	uint64_t spun = 0;
	char name[16];

	gate();
	SPENT_BEGIN("all steps");
	for (int i = 0; i < 11; i++) {
		spun += step(i);
		SPENT_COUNT("bytes", 100);
	}
	SPENT_END("all steps");
	for (int i = 0; i < 7; i++) {
		snprintf(name, sizeof(name), "job %d!", i % 3);
		SPENT_SCOPE_TEXT(name, strlen(name) - 1);
		SPENT_COUNT_TEXT(name, 3, i);
	}

	SPENT_END("never begun");
	SPENT_BEGIN("outer");
	SPENT_BEGIN("crossed");
	SPENT_END("outer");
	SPENT_END("crossed");
	SPENT_BEGIN("afterwards");
	SPENT_END("afterwards");
	measured("spun", spun);
	return 0;
}
