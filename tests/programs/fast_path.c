/* Functions with a short way through, written out so that every compiler gives the same code. */
#include "target.h"

#define FUNCTION(name, code) \
	__asm__(".text\n.globl " #name "\n.type " #name ",@function\n" #name \
		":\n.cfi_startproc\n" code "\n.cfi_endproc\n.size " #name ",.-" #name)

void fast_apart(int way), fast_joined(int way);

TRACED void slow(void)
{
	usleep(100);
	KEEP();
}

/* Ways 1 and 2 make a call, and way 0 returns at once. */
FUNCTION(fast_apart, "push %rbx; cmp $1, %edi; je 1f; cmp $2, %edi; je 2f; pop %rbx; ret;"
		     "1: call slow; pop %rbx; ret; 2: call slow; pop %rbx; ret");
/* Way 1 comes back to the short way after its call, so no entry may lie there. */
FUNCTION(fast_joined, "push %rbx; cmp $1, %edi; je 1f; 2: test %rsp, %rsp; je 3f; pop %rbx; ret;"
		      "1: call slow; jmp 2b; 3: ud2");

int main(void)
{
	for (int i = 0; i < 3 * 101; i++) {
		fast_apart(i % 3);
		fast_joined(i % 3);
	}
	return 0;
}
