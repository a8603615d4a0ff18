/* The registers that a uprobe sees. Nothing else in the BPF programs knows the processor. */
#pragma once

#include "ring.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct thread_struct {
	unsigned long fsbase;
};

struct task_struct___x86 {
	struct thread_struct thread;
};
#pragma clang attribute pop

/* The layout of struct pt_regs, which is part of the kernel's interface. */
struct registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 original_ax, ip, cs, flags, sp, ss;
};

/* The barriers keep the loads apart: the verifier allows only constant offsets into a context. */
static __always_inline __u64 read_register(const struct registers *registers, __u8 number)
{
	__u64 value = 0;

#define REGISTER(encoding, name) \
	case encoding: \
		value = registers->name; \
		asm volatile("" : "+r"(value) : "i"(encoding)); \
		break

	switch (number) {
		REGISTER(0, ax);
		REGISTER(1, cx);
		REGISTER(2, dx);
		REGISTER(3, bx);
		REGISTER(4, sp);
		REGISTER(5, bp);
		REGISTER(6, si);
		REGISTER(7, di);
		REGISTER(8, r8);
		REGISTER(9, r9);
		REGISTER(10, r10);
		REGISTER(11, r11);
		REGISTER(12, r12);
		REGISTER(13, r13);
		REGISTER(14, r14);
		REGISTER(15, r15);
		REGISTER(FETCH_SITE, ip);
	case FETCH_THREAD:
		return ((struct task_struct___x86 *)bpf_get_current_task_btf())->thread.fsbase;
	default:
		break;
	}
#undef REGISTER
	return value;
}
