#include "binary/x86_64/specimens.h"

#define SPECIMEN(name, code) \
	__asm__(".text\n.p2align 4\n.globl " #name "\n.hidden " #name "\n.type " #name \
		",@function\n" #name ":\n" code "\nret\n.size " #name ",.-" #name)

SPECIMEN(specimen_emulated, "push %rbx; pop %rbx");
SPECIMEN(specimen_window, "push %rbx; pop %rbx");
SPECIMEN(specimen_stepped, "mov %rdi, %rax");
SPECIMEN(specimen_long_nop, ".byte 0x0f, 0x1f, 0x40, 0x00");
SPECIMEN(specimen_marker, ".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
