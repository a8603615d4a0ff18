/* `outer` calls `inner`, which leaves, or is interrupted, in one of the ways that C has. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "bounds.h"

#define ROUNDS 31
#define STACK_SIZE (1 << 18)

static sigjmp_buf landing;
static void (*volatile action)(void);
static volatile int handled;

TRACED void inner(void)
{
	work();
	action();
	KEEP();
}

TRACED void outer(void)
{
	inner();
	work();
}

TRACED void in_handler(void)
{
	work();
	handled++;
}

static void rounds(void)
{
	for (volatile int i = 0; i < ROUNDS; i++) {
		before();
		if (!sigsetjmp(landing, 1))
			outer();
		after();
	}
	printf("handled %d\n", handled);
}

static void jump(void)
{
	siglongjmp(landing, 1);
}

static void long_jump(void)
{
	action = jump;
	rounds();
}

static void returning_handler(int number)
{
	(void)number;
	in_handler();
	KEEP();
}

static void jumping_handler(int number)
{
	returning_handler(number);
	jump();
}

static void interrupt(void)
{
	raise(SIGUSR1);
}

static void *rounds_on(void *signal_stack)
{
	if (signal_stack)
		sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = STACK_SIZE }, NULL);
	rounds();
	return NULL;
}

/* The handler's stack lies right below the thread's (-1), right above it (1), or is it (0). */
static void signals(void (*handler)(int), int side)
{
	char *stack = (char *)mmap(NULL, 3 * STACK_SIZE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) +
		      STACK_SIZE;
	pthread_attr_t attributes;
	pthread_t thread;

	action = interrupt;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, STACK_SIZE);
	pthread_create(&thread, &attributes, rounds_on, side ? stack + side * STACK_SIZE : NULL);
	pthread_join(thread, NULL);
}

#define SIGNALS(name, handler, side) \
	static void name(void) \
	{ \
		signals(handler, side); \
	}

SIGNALS(return_same, returning_handler, 0)
SIGNALS(return_below, returning_handler, -1)
SIGNALS(return_above, returning_handler, 1)
SIGNALS(jump_same, jumping_handler, 0)
SIGNALS(jump_below, jumping_handler, -1)
SIGNALS(jump_above, jumping_handler, 1)

static void *run_outer(void *unused)
{
	outer();
	return unused;
}

static void threads(void (*ending)(void))
{
	action = ending;
	for (int i = 0; i < ROUNDS; i++) {
		pthread_t thread;
		void *result;

		before();
		pthread_create(&thread, NULL, run_outer, NULL);
		pthread_join(thread, &result);
		after();
		printf("%p\n", result);
	}
}

static void exit_thread(void)
{
	pthread_exit((void *)7);
}

static void cancel_thread(void)
{
	pthread_cancel(pthread_self());
	pause();
}

static void exited(void)
{
	threads(exit_thread);
}

static void cancelled(void)
{
	threads(cancel_thread);
}

static void exit_process(void)
{
	report_bounds();
	exit(3);
}

static void never_returns(void)
{
	action = exit_process;
	outer();
}

static void fork_and_return(void)
{
	pid_t child = fork();

	if (child)
		waitpid(child, NULL, 0);
}

static void forked(void)
{
	pid_t parent = getpid();

	action = fork_and_return;
	for (int i = 0; i < ROUNDS; i++) {
		before();
		outer();
		if (getpid() != parent)
			_exit(0);
		after();
	}
}

static void vfork_and_exit(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
}

static void vforked(void)
{
	action = vfork_and_exit;
	rounds();
}

SCENARIOS({ "longjmp", long_jump }, { "return-same", return_same },
	  { "return-below", return_below }, { "return-above", return_above },
	  { "jump-same", jump_same }, { "jump-below", jump_below }, { "jump-above", jump_above },
	  { "pthread_exit", exited }, { "pthread_cancel", cancelled }, { "exit", never_returns },
	  { "fork", forked }, { "vfork", vforked })
