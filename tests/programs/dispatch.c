/* Commands called through one pointer. The rare one ends in a tail call that all the others make.
 */
#include <stdlib.h>

#include "target.h"

static volatile uint64_t replies, rare_ns, total_ns;

TRACED void reply(void)
{
	spin(2000);
	replies++;
}

TRACED void rare(void)
{
	total_ns += spin(rare_ns);
	reply();
}

TRACED void common(void)
{
	reply();
}

static void (*volatile commands[])(void) = { rare, common };

int main(int argc __attribute__((unused)), char **argv)
{
	uint64_t around_ns = 0;

	rare_ns = strtoull(argv[1], NULL, 10);
	gate();
	for (int i = 1; i <= 13 * 20000; i++) {
		uint64_t before = now_ns();

		commands[i % 20000 != 0]();
		around_ns += i % 20000 ? 0 : now_ns() - before;
	}
	measured("around", around_ns);
	measured("rare", total_ns);
	return 0;
}
