/* Functions whose exact instructions matter. */
#pragma once

#define ASSEMBLY(name, body) \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", .-" #name \
		"\n.popsection"); \
	long name(long)
