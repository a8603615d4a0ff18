/* Two fibers that switch stacks by code of their own, which the tracer cannot know. */
#include "assembly.h"
#include "bounds.h"

void *other_stack;
static void *stack[1 << 13] __attribute__((aligned(16)));
static volatile long total;

ASSEMBLY(hop, "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15;"
	      "mov other_stack(%rip), %rax; mov %rsp, other_stack(%rip); mov %rax, %rsp;"
	      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

TRACED void produce(long i)
{
	total += i;
	hop(0);
	total *= 2;
}

TRACED void consume(void)
{
	hop(0);
	total %= 1009;
}

static void producer(void)
{
	for (long i = 0;; i++)
		produce(i);
}

int main(void)
{
	void **top = stack + sizeof(stack) / sizeof(*stack) - 2;

	*top = (void *)producer;
	other_stack = top - 6;
	for (int i = 0; i < 29; i++)
		consume();
	printf("total %ld\n", total);
	return 0;
}
