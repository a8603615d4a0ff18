/*
 * For each of the 16 conditions, a function whose last branch either returns at once or calls
 * `work_once`. A probe on the branch must tell from the flags which of the two it will be.
 */
#include "assembly.h"
#include "target.h"

static long worked;

TRACED void work_once(void)
{
	worked++;
	spin(20000);
}

/* The argument becomes the flags. */
#define CONDITION(c) \
	ASSEMBLY(taken_##c, "push %rdi; .cfi_adjust_cfa_offset 8; call set_flags; j" #c " 0f;" \
			    "call work_once; 0: pop %rax; .cfi_adjust_cfa_offset -8; ret"); \
	ASSEMBLY(passed_##c, "push %rdi; .cfi_adjust_cfa_offset 8; call set_flags; j" #c " 0f;" \
			     "pop %rax; .cfi_adjust_cfa_offset -8; ret; .cfi_adjust_cfa_offset 8;" \
			     "0: call work_once; pop %rax; .cfi_adjust_cfa_offset -8; ret");
#define CALL(c) try("taken_" #c, taken_##c), try("passed_" #c, passed_##c);
#define EACH(X) \
	X(o) X(no) X(b) X(ae) X(e) X(ne) X(be) X(a) X(s) X(ns) X(p) X(np) X(l) X(ge) X(le) X(g)

ASSEMBLY(set_flags, "push %rdi; .cfi_adjust_cfa_offset 8; popf; .cfi_adjust_cfa_offset -8; ret");
EACH(CONDITION)

/* Calls `function` with each setting of the carry, parity, zero, sign and overflow flags. */
static void try(const char *name, long (*function)(long))
{
	worked = 0;
	for (long i = 0; i < 32; i++)
		function((i & 1) | (i & 2) << 1 | (i & 12) << 4 | (i & 16) << 7);
	printf("%s %ld\n", name, worked);
}

int main(void)
{
	EACH(CALL)
	return 0;
}
