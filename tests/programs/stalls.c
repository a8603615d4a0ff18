/* Many quick requests, of which every 5,000th waits in one of its steps. */
#include "target.h"

TRACED static void parse(void)
{
	spin(100);
}

TRACED static void fetch(int slow)
{
	if (slow)
		usleep(300000);
	spin(100);
}

TRACED static void reply(void)
{
	spin(100);
}

TRACED static void request(int slow)
{
	parse();
	fetch(slow);
	reply();
	KEEP();
}

int main(void)
{
	gate();
	for (int i = 1; i <= 15000; i++)
		request(i % 5000 == 0);
	gate();
	return 0;
}
