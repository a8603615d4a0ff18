/* Half its time is in assembly that no stack walk gets out of, and half in plain code. */
#include "target.h"

void opaque(long turns);
__asm__(".text; .type opaque, @function; opaque: push %rbp; xor %ebp, %ebp\n"
	"1: dec %rdi; jnz 1b; pop %rbp; ret; .size opaque, . - opaque");

TRACED void plain(long turns)
{
	while (turns--)
		KEEP();
}

TRACED void caller(void)
{
	opaque(100000000);
	KEEP();
}

int main(void)
{
	for (int i = 0; i < 20; i++) {
		caller();
		plain(100000000);
	}
	return 0;
}
