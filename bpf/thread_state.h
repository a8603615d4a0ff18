/* What thread_state.bpf.c tells user space about one thread. */
#pragma once

#include <linux/types.h>

#define SAVED_REGISTERS 20

struct thread_state {
	__u64 registers[SAVED_REGISTERS]; /* the start of pt_regs; stale while it is on a CPU */
	__u64 switches;			  /* grows each time that it leaves a CPU */
	__u8 found, on_cpu, blocked;
};
