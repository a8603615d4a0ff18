/*
 * A process that does what its arguments say, one word after another: see `actions`. Each `work`
 * makes 101 calls of work(), and each `load` 7 + 13 calls of plugin_work().
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target.h"

static char **words;
static unsigned long total;

TRACED unsigned long work(unsigned long value)
{
	KEEP();
	return value * 31 + 7;
}

static void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		_exit(99);
	}
}

static void do_work(void)
{
	for (int i = 0; i < 101; i++)
		total = work(total);
}

static void do_gate(void)
{
	gate();
}

static void do_load(void)
{
	void *plugin = dlopen(*words++, RTLD_NOW);

	require(plugin != NULL, "dlopen");

	void (*plugin_work)(void) = (void (*)(void))dlsym(plugin, "plugin_work");

	for (int i = 0; i < 13; i++)
		plugin_work();
	dlclose(plugin);
}

static void await(pid_t child)
{
	int status;

	require(waitpid(child, &status, 0) == child && status == 0, "child");
}

/* The child does the remaining words, and the parent only waits. */
static void do_fork(void)
{
	pid_t child = fork();

	if (child) {
		await(child);
		exit(0);
	}
}

static void do_spawn(void)
{
	char *arguments[] = { "lifecycle", "work", NULL };
	pid_t child;

	require(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ) == 0,
		"spawn");
	await(child);
}

static void do_exec(void)
{
	execv("/proc/self/exe", words - 1);
	require(0, "exec");
}

static void do_memfd(void)
{
	int copy = memfd_create("lifecycle", MFD_CLOEXEC);

	require(sendfile(copy, open("/proc/self/exe", O_RDONLY), NULL, 1 << 30) > 0, "sendfile");
	fexecve(copy, words - 1, environ);
	require(0, "fexecve");
}

static void do_chroot(void)
{
	require(chroot(*words++) == 0, "chroot");
}

/* Any system call beyond these kills it. */
static void do_seccomp(void)
{
#define ALLOW(call) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(SYS_read),
		ALLOW(SYS_write),
		ALLOW(SYS_exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
			prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
		"seccomp");
}

static void *carry_on(void *main_thread);

static void do_orphan(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, carry_on, (void *)pthread_self());
	pthread_exit(NULL);
}

static const struct {
	const char *word;
	void (*act)(void);
} actions[] = {
	{ "work", do_work },	 { "gate", do_gate },	  { "load", do_load },
	{ "fork", do_fork },	 { "spawn", do_spawn },	  { "exec", do_exec },
	{ "memfd", do_memfd },	 { "chroot", do_chroot }, { "seccomp", do_seccomp },
	{ "orphan", do_orphan },
};

static void *carry_on(void *main_thread)
{
	if (main_thread)
		pthread_join((pthread_t)main_thread, NULL);
	while (*words) {
		const char *word = *words++;

		for (size_t i = 0; i < sizeof(actions) / sizeof(*actions); i++)
			if (strcmp(word, actions[i].word) == 0)
				actions[i].act();
	}
	printf("%lu\n", total);
	exit(0);
}

int main(int argc __attribute__((unused)), char **argv)
{
	static char buffer[BUFSIZ];

	setvbuf(stdout, buffer, _IOLBF, sizeof(buffer));
	words = argv + 1;
	carry_on(NULL);
}
