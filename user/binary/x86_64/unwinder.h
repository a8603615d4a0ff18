/*
 * Walks a copy of a thread's stack, one caller at a time, by the unwind tables that libdw reads.
 * Code without tables is taken to keep a frame pointer. Tables and stack are both untrusted.
 */
#pragma once

#include "binary/binary.h"

#define UNWOUND_REGISTERS 17
/* What perf must sample for registers_from_perf(), and how many words that gives. */
#define PERF_REGISTER_MASK 0xff01ff
#define PERF_REGISTERS 17
/* The words at the start of the kernel's pt_regs that registers_from_kernel() reads. */
#define KERNEL_REGISTERS 20

struct registers {
	uint64_t values[UNWOUND_REGISTERS]; /* by DWARF's numbers */
};

void registers_from_perf(struct registers *registers, const uint64_t *words);
void registers_from_kernel(struct registers *registers, const uint64_t *words);
uint64_t registers_ip(const struct registers *registers);
uint64_t registers_sp(const struct registers *registers);

struct stack_copy {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

enum unwind_step {
	UNWIND_OUTERMOST,
	UNWIND_FAILED,
	UNWIND_CUT_OFF, /* the caller lies beyond the copy */
	UNWIND_CALLER,
	UNWIND_GUESSED,	    /* by the frame pointer */
	UNWIND_INTERRUPTED, /* out of a signal frame: the new ip is no return address */
};

struct unwinder;

/* Borrows `binary`. NULL if it has no tables, and the functions below accept that. */
struct unwinder *unwinder_create(struct binary *binary);
void unwinder_destroy(struct unwinder *unwinder);

/* Turns `registers` into the caller's. `address` is the file's, of the instruction that runs. */
enum unwind_step unwinder_step(struct unwinder *unwinder, uint64_t address,
			       struct registers *registers, const struct stack_copy *stack);
/* False where the tables show that a frame is already built, as in a `.cold` part. */
bool unwinder_may_be_entry(struct unwinder *unwinder, uint64_t address);
