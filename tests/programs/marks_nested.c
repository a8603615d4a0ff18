/* A span of at least 200 us, full of spans of its own name that are too hot for a budget. */
#include <spent/mark.h>

#include "target.h"

int main(void)
{
	gate();
	for (int i = 0; i < 5000; i++) {
		SPENT_SCOPE("same");
		for (uint64_t start = now_ns(); now_ns() - start < 200000;) {
			SPENT_SCOPE("same");
		}
	}
	return 0;
}
