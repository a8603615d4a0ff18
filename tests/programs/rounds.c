/* Does the same work after each gate, on two threads, until its input ends. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "target.h"

#define WRITES 7
#define READS 13

TRACED void encode(void)
{
	spin(100000);
}

TRACED void write_record(void)
{
	encode();
	spin(3000000);
}

TRACED void read_record(void)
{
	encode();
	KEEP();
}

static void *reader(void *name)
{
	prctl(PR_SET_NAME, name);
	for (int i = 0; i < READS; i++)
		read_record();
	return NULL;
}

int main(int argc, char **argv)
{
	/* With a number it needs no gate, and goes on for that many rounds. */
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (long round = 0; !rounds || round < rounds; round++) {
		static char name[] = "read\033[2J\n\377";
		pthread_t thread;

		if (rounds) {
			usleep(20000);
		} else {
			puts("ready");
			fflush(stdout);
			if (getchar() == EOF)
				break;
		}
		if (pthread_create(&thread, NULL, reader, name))
			return 1;
		for (int i = 0; i < WRITES; i++)
			write_record();
		pthread_join(thread, NULL);
	}
	return 0;
}
