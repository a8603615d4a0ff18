/*
 * A server to find one's way in. Most of a request's time is in mix(), which is far too hot to
 * trace, inside digest(). Between requests it sleeps for longer than it works.
 *   serve     requests without end, beside a thread that only sleeps
 *   count N   N requests after a gate
 *   spawn     a brief thread for each piece of work
 *   query     one long call, which a line on standard input ends
 */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

static volatile uint64_t result;

TRACED uint64_t mix(uint64_t value)
{
	for (int i = 0; i < 20; i++)
		value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
	return value;
}

TRACED void checksum(void)
{
	result += spin(1000) > 0;
}

TRACED void digest(void)
{
	uint64_t value = result;

	for (int i = 0; i < 100000; i++)
		value = mix(value + 1);
	checksum();
	result = value;
}

TRACED void render(void)
{
	for (int i = 0; i < 500000; i++)
		result = result * 3 + 1;
}

static void (*volatile renderer)(void) = render;

TRACED void handle(void)
{
	result += getppid() < 0;
	digest();
	renderer();
	checksum();
	KEEP();
}

TRACED void rest(void)
{
	usleep(8000);
	checksum();
	KEEP();
}

TRACED void *doze(void *unused)
{
	while (!unused)
		sleep(1000);
	return unused;
}

TRACED void *errand(void *unused)
{
	render();
	render();
	KEEP();
	return unused;
}

TRACED void long_query(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };

	while (!poll(&input, 1, 0))
		digest();
	KEEP();
}

int main(int argc, char **argv)
{
	long requests = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
	pthread_t thread;

	if (argc > 2) {
		gate();
	} else {
		puts("ready");
		fflush(stdout);
	}
	if (strcmp(argv[1], "query") == 0) {
		long_query();
		return 0;
	}
	while (strcmp(argv[1], "spawn") == 0 && !pthread_create(&thread, NULL, errand, NULL))
		pthread_join(thread, NULL);
	if (strcmp(argv[1], "serve") == 0)
		pthread_create(&thread, NULL, doze, NULL);
	while (requests--) {
		handle();
		rest();
	}
	return 0;
}
