/* Programs that fault or trap on purpose, on the very instructions that take probes. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "assembly.h"
#include "bounds.h"

#define ROUNDS 23

static sigjmp_buf landing;
static char signal_stack[1 << 16];
static volatile long handled, sink;
static long fallback = 5;

ASSEMBLY(load, "mov (%rdi), %rax; ret");

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigaction(number, &action, NULL);
}

/* As a virtual machine does for a null check: it must see the instruction's own address. */
static void skip_load(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (number != SIGSEGV || info->si_addr || registers[REG_RIP] != (greg_t)load)
		_exit(1);
	registers[REG_RAX] = fallback;
	registers[REG_RIP] += 3;
	handled++;
}

static void null_check(void)
{
	handle(SIGSEGV, skip_load);
	for (int i = 0; i < ROUNDS; i++)
		sink += load(i % 2 ? 0 : (long)&fallback);
	printf("%ld %ld\n", sink, handled);
}

static void escape(int number, siginfo_t *info, void *context)
{
	(void)info;
	(void)context;
	siglongjmp(landing, number);
}

TRACED long bottomless(long depth)
{
	volatile char room[4000];

	room[0] = 1;
	return depth < 0 ? 0 : bottomless(depth + 1) + room[0];
}

static void overflow(void)
{
	handle(SIGSEGV, escape);
	while (handled < 3) {
		if (!sigsetjmp(landing, 1))
			bottomless(0);
		handled++;
	}
	printf("%ld\n", handled);
}

static void count(int number, siginfo_t *info, void *context)
{
	(void)info;
	(void)context;
	handled += number;
}

TRACED void breakpoint(void)
{
	sink++;
	__asm__ volatile("int3");
}

static void own_breakpoint(void)
{
	handle(SIGTRAP, count);
	for (int i = 0; i < ROUNDS; i++)
		breakpoint();
	printf("%ld\n", handled);
}

/* A probe's trap must neither wait for the signal nor unblock it. */
static void all_blocked(void)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int i = 0; i < ROUNDS; i++)
		sink += load((long)&fallback);
	sigprocmask(SIG_BLOCK, NULL, &signals);
	printf("%ld %d\n", sink, sigismember(&signals, SIGTRAP));
}

SCENARIOS({ "null-check", null_check }, { "overflow", overflow }, { "breakpoint", own_breakpoint },
	  { "blocked", all_blocked })
