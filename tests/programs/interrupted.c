/* A fast timer interrupts traced calls at any instruction, and its handler makes the same calls. */
#include <signal.h>
#include <sys/time.h>

#include "target.h"

static volatile unsigned interrupts, noise;

TRACED unsigned mix(unsigned x)
{
	return x * 2654435761U + 1;
}

TRACED unsigned round_of(unsigned x)
{
	return mix(x) ^ mix(x >> 3);
}

static void on_timer(int number)
{
	noise = round_of(noise + number);
	interrupts++;
}

int main(void)
{
	unsigned sum = 0;

	signal(SIGALRM, on_timer);
	gate();
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	for (int i = 0; i < 20011; i++)
		sum += round_of(sum + i);
	signal(SIGALRM, SIG_IGN);
	printf("sum %u\n", sum);
	measured("interrupts", interrupts);
	return 0;
}
