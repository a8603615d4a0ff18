/* Arguments of every shape, and work that begins on one thread and ends on another. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

struct client {
	int id;
	const char *name;
};

struct request {
	short priority;
	struct client *client;
};

static volatile long sink;

TRACED long serve(struct request *request, int size, const char *text, long length)
{
	sink += request->priority + text[0] + length;
	return size * 2L;
}

TRACED void spill(long a, long b, long c, long d, long e, long f, long seventh, long eighth)
{
	sink += a + b + c + d + e + f + seventh + eighth;
}

/* Ends in a tail call. */
TRACED long forward(struct request *request, int size)
{
	return serve(request, size, "forwarded", 7);
}

/* Ends in a tail call through the PLT. */
TRACED long parse(const char *digits)
{
	return strtol(digits, NULL, 10);
}

TRACED void submit(long job)
{
	sink += job;
}

TRACED void complete(long job)
{
	sink -= job;
}

TRACED uint64_t wait_for(int milliseconds)
{
	return spin(milliseconds * 1000000UL);
}

static void *worker(void *unused)
{
	for (long job = 5; job-- > 0;)
		complete(job);
	complete(99);
	return unused;
}

int main(void)
{
	struct client clients[] = { { 1, "ada" }, { -2, "bob\033[31m" } };
	uint64_t waited = 0;
	pthread_t thread;

	gate();
	for (int i = 0; i < 11; i++)
		serve(&(struct request){ (short)(i % 3 - 1), &clients[i % 2] }, i - 4, "abcdef",
		      i % 2 + 2);
	for (int i = 0; i < 3; i++)
		forward(&(struct request){ 0, NULL }, 50);
	for (int i = 0; i < 7; i++) {
		spill(0, 0, 0, 0, 0, 0, i, -i);
		sink += parse("12");
	}
	for (long job = 0; job < 5; job++)
		submit(job);
	for (int i = 0; i < 6; i++)
		waited += wait_for(1 + i % 2 * 2);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	measured("waited", waited);
	return 0;
}
