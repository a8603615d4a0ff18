/* Functions that compute, sleep, compete for a CPU and work in the kernel, by the kernel's count.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "target.h"

#define MS 1000000UL

static atomic_int finished;

INLINE uint64_t cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

INLINE uint64_t run_queue_ns(void)
{
	char text[128] = "", *rest = text;
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) > 0)
		(void)strtoull(text, &rest, 10);
	close(fd);
	return strtoull(rest, NULL, 10);
}

struct clocks {
	uint64_t wall, cpu, runnable;
};

INLINE struct clocks read_clocks(void)
{
	return (struct clocks){ now_ns(), cpu_ns(), run_queue_ns() };
}

INLINE void report_since(struct clocks start, const char *name, const char *where)
{
	struct clocks end = read_clocks();
	char label[64];

	snprintf(label, sizeof(label), "%s.%s.wall", name, where);
	measured(label, end.wall - start.wall);
	snprintf(label, sizeof(label), "%s.%s.cpu", name, where);
	measured(label, end.cpu - start.cpu);
	snprintf(label, sizeof(label), "%s.%s.runnable", name, where);
	measured(label, end.runnable - start.runnable);
	KEEP();
}

INLINE void use_cpu(uint64_t ns)
{
	for (uint64_t start = cpu_ns(); cpu_ns() - start < ns;)
		for (int i = 0; i < 100000; i++)
			KEEP();
}

INLINE void sleep_ten_times(void)
{
	for (int i = 0; i < 10; i++)
		usleep(20000);
}

INLINE void read_random(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/urandom", O_RDONLY);

	for (uint64_t start = cpu_ns(); cpu_ns() - start < 200 * MS;)
		if (read(fd, buffer, sizeof(buffer)) < 0)
			break;
	close(fd);
}

#define MEASURE(name, where, statement) \
	do { \
		struct clocks start = read_clocks(); \
\
		statement; \
		report_since(start, name, where); \
	} while (0)

TRACED void compute(void)
{
	MEASURE("compute", "inside", use_cpu(200 * MS));
}

TRACED void compete(void)
{
	MEASURE("compete", "inside", use_cpu(200 * MS));
}

TRACED void nap(void)
{
	MEASURE("nap", "inside", sleep_ten_times());
}

TRACED void call_kernel(void)
{
	MEASURE("call_kernel", "inside", read_random());
}

static void *rival(void *unused)
{
	while (!finished)
		;
	return unused;
}

/* Leaves the CPU and comes back as fast as it can. */
TRACED void flicker(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (uint64_t start = now_ns(); now_ns() - start < 500 * MS;)
		usleep(10);
	KEEP();
}

int main(int argc, char **argv __attribute__((unused)))
{
	pthread_t thread;
	cpu_set_t one;

	gate();
	if (argc > 1) {
		flicker();
		return 0;
	}
	MEASURE("compute", "around", compute());
	MEASURE("nap", "around", nap());
	MEASURE("call_kernel", "around", call_kernel());
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&thread, NULL, rival, NULL);
	MEASURE("compete", "around", compete());
	finished = 1;
	return pthread_join(thread, NULL);
}
