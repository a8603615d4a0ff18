/* Many quick spans whose name is known only at run time. The last is slow. */
#include <spent/mark.h>

#include "target.h"

int main(void)
{
	char name[] = "work";

	for (int i = 1; i <= 100000; i++) {
		SPENT_BEGIN_TEXT(name, 4);
		if (i == 100000)
			usleep(300000);
		SPENT_END_TEXT(name, 4);
	}
	return 0;
}
