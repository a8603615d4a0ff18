/* Leaves that begin with a loop, and a function whose only site the kernel refuses. */
#include "assembly.h"
#include "target.h"

ASSEMBLY(count_down, "1: dec %rdi; jnz 1b; mov %rdi, %rax; ret");
ASSEMBLY(two_ways, "1: cmp $1001, %rdi; je 2f; sub $2, %rdi; jg 1b; ret; 2: ret");
ASSEMBLY(privileged, "cli; ret");

static long (*volatile pointer)(long) = two_ways;

int main(void)
{
	uint64_t start = now_ns();

	for (int i = 0; i < 7; i++)
		count_down(20000000);
	measured("count_down", now_ns() - start);
	for (int i = 0; i < 11; i++)
		two_ways(2000 + i);
	for (int i = 0; i < 5; i++)
		pointer(2000 + i);
	return 0;
}
