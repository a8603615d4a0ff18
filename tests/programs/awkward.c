/* Instructions that the kernel refuses, runs wrongly, or runs more than once a call. */
#include <stdlib.h>

#include "assembly.h"
#include "target.h"

long counter, table[4] = { 3, 5, 7, 11 };

ASSEMBLY(odd_lock, "lock addq %rdi, counter(%rip); mov counter(%rip), %rax; ret");
ASSEMBLY(odd_segment, ".byte 0x2e; mov %rdi, %rax; ret");
ASSEMBLY(odd_loop_head, "0: push %rdi; .cfi_adjust_cfa_offset 8; pop %rax;"
			".cfi_adjust_cfa_offset -8; shr %rdi; jnz 0b; ret");
ASSEMBLY(odd_jump_first, "jmp 1f; 0: shr %rdi; 1: cmp $1, %rdi; ja 0b; mov %rdi, %rax; ret");
ASSEMBLY(odd_syscall, "mov $24, %eax; syscall; add %rdi, %rax; ret");
ASSEMBLY(odd_notrack, "lea 0f(%rip), %rax; notrack jmp *%rax; 0: lea 1(%rdi), %rax; ret");
ASSEMBLY(odd_rep_ret, "mov %rdi, %rax; rep ret");
ASSEMBLY(odd_bnd, "mov %rdi, %rax; .byte 0xf2; jmp 0f; 0: .byte 0xf2; ret");
ASSEMBLY(odd_rcx_branch, "mov %rdi, %rcx; and $3, %ecx; xor %eax, %eax; jrcxz 1f;"
			 "0: add %rdi, %rax; loop 0b; 1: ret");
/* These opcodes, without their VEX prefix, are a conditional jump and a nop. */
ASSEMBLY(odd_vex_branch, "vpshufd $0x4e, table(%rip), %xmm0; vmovq %xmm0, %rax; ret");
ASSEMBLY(odd_vzeroupper, "vzeroupper; mov %rdi, %rax; ret");
/* A probed nop that became a call would overwrite what is kept below the stack pointer. */
ASSEMBLY(odd_red_zone, "mov %rdi, -8(%rsp); mov %rdi, -16(%rsp); .byte 0x0f, 0x1f, 0x44, 0, 0;"
		       "mov -8(%rsp), %rax; add -16(%rsp), %rax; ret");
ASSEMBLY(odd_exchange, "mov %rdi, %r8; xchg %r8, %rax; ret");
ASSEMBLY(odd_call_next, "call 0f; 0: .cfi_adjust_cfa_offset 8; pop %rax;"
			".cfi_adjust_cfa_offset -8; mov %rdi, %rax; ret");
/* The jump lands inside what a linear sweep takes for one instruction. */
ASSEMBLY(odd_data_inside, "test $1, %dil; jmp 0f; .byte 0x48, 0xb8; 0: lea 9(%rdi), %rax; ret");
ASSEMBLY(odd_skipped_prefix, "test $1, %dil; jz 0f; lock; 0: incq counter(%rip);"
			     "mov counter(%rip), %rax; ret");

static long (*const functions[])(long) = {
	odd_lock,	odd_segment,	odd_loop_head,	 odd_jump_first,
	odd_syscall,	odd_notrack,	odd_rep_ret,	 odd_bnd,
	odd_rcx_branch, odd_vex_branch, odd_vzeroupper,	 odd_red_zone,
	odd_exchange,	odd_call_next,	odd_data_inside, odd_skipped_prefix,
};

int main(void)
{
	gate();
	for (size_t f = 0; f < sizeof(functions) / sizeof(*functions); f++) {
		long sum = 0;

		for (long i = 0; i < 97; i++)
			sum += functions[f](i);
		printf("%ld\n", sum);
	}
	return 0;
}
