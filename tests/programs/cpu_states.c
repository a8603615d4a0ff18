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

INLINE void use_cpu(uint64_t ns)
{
	for (uint64_t start = cpu_ns(); cpu_ns() - start < ns;)
		for (int i = 0; i < 100000; i++)
			KEEP();
}

TRACED void compute(void)
{
	use_cpu(200 * MS);
}

TRACED void compete(void)
{
	use_cpu(200 * MS);
	KEEP();
}

TRACED void nap(void)
{
	for (int i = 0; i < 10; i++)
		usleep(20000);
}

TRACED void call_kernel(void)
{
	static char buffer[1 << 20];
	int fd = open("/dev/urandom", O_RDONLY);

	for (uint64_t start = cpu_ns(); cpu_ns() - start < 200 * MS;)
		if (read(fd, buffer, sizeof(buffer)) < 0)
			break;
	close(fd);
	KEEP();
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

static void measure(const char *name, void (*function)(void))
{
	uint64_t queued = run_queue_ns(), used = cpu_ns();
	char label[64];

	function();
	used = cpu_ns() - used;
	queued = run_queue_ns() - queued;
	snprintf(label, sizeof(label), "%s.cpu", name);
	measured(label, used);
	snprintf(label, sizeof(label), "%s.runnable", name);
	measured(label, queued);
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
	measure("compute", compute);
	measure("nap", nap);
	measure("call_kernel", call_kernel);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&thread, NULL, rival, NULL);
	measure("compete", compete);
	finished = 1;
	return pthread_join(thread, NULL);
}
