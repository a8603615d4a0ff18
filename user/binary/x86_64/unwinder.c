#include "binary/x86_64/unwinder.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "binary/internal.h"

/* clang-format off */
enum { AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15, IP, UNUSED };

static const uint8_t perf_order[PERF_REGISTERS] = {
	AX, BX, CX, DX, SI, DI, BP, SP, IP, R8, R9, R10, R11, R12, R13, R14, R15,
};
static const uint8_t kernel_order[KERNEL_REGISTERS] = {
	R15, R14, R13, R12, BP, BX, R11, R10, R9, R8, AX, CX, DX, SI, DI, UNUSED, IP, UNUSED, UNUSED, SP,
};
/* clang-format on */

struct unwinder {
	Dwarf_CFI *tables;
};

/* The state of one DWARF expression. */
struct machine {
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t frame_address;
	uint64_t values[8];
	size_t depth;
	bool failed;
};

static void load(struct registers *registers, const uint64_t *words, const uint8_t *order,
		 size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (order[i] != UNUSED)
			registers->values[order[i]] = words[i];
}

void registers_from_perf(struct registers *registers, const uint64_t *words)
{
	load(registers, words, perf_order, PERF_REGISTERS);
}

void registers_from_kernel(struct registers *registers, const uint64_t *words)
{
	load(registers, words, kernel_order, KERNEL_REGISTERS);
}

uint64_t registers_ip(const struct registers *registers)
{
	return registers->values[IP];
}

uint64_t registers_sp(const struct registers *registers)
{
	return registers->values[SP];
}

struct unwinder *unwinder_create(struct binary *binary)
{
	Elf *elf = binary->image.elf;
	bool has_sections = elf_nextscn(elf, NULL);

	/* Without this section libdw reads the whole file, and libelf leaks the sections read
	 * before. */
	if (has_sections ? !section_bytes(image_section(&binary->image, ".eh_frame")).size
			 : binary->file_size > TABLE_LIMIT)
		return NULL;

	struct unwinder unwinder = { dwarf_getcfi_elf(elf) };

	return unwinder.tables ? g_memdup2(&unwinder, sizeof(unwinder)) : NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (unwinder)
		dwarf_cfi_end(unwinder->tables);
	g_free(unwinder);
}

static bool read_word(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - stack->address;

	if (offset > stack->size || stack->size - offset < sizeof(*word))
		return false;
	memcpy(word, stack->bytes + offset, sizeof(*word));
	return true;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth < G_N_ELEMENTS(machine->values))
		machine->values[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t pop(struct machine *machine)
{
	machine->failed |= !machine->depth;
	return machine->depth ? machine->values[--machine->depth] : 0;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	if (number < UNWOUND_REGISTERS)
		push(machine, machine->registers->values[number] + offset);
	else
		machine->failed = true;
}

static void combine(struct machine *machine, uint8_t operation)
{
	uint64_t right = pop(machine), left = pop(machine);

	if (operation == DW_OP_plus)
		push(machine, left + right);
	else if (operation == DW_OP_minus)
		push(machine, left - right);
	else if (operation == DW_OP_mul)
		push(machine, left * right);
	else if (operation == DW_OP_and)
		push(machine, left & right);
	else if (operation == DW_OP_shl)
		push(machine, left << (right & 63));
	else if (operation == DW_OP_ge)
		push(machine, (int64_t)left >= (int64_t)right);
	else
		machine->failed = true;
}

/* What compilers, linkers and hand-written tables use: PLTs, signal frames, realigned stacks. */
static void execute(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t word = 0;

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		push(machine, op->atom - DW_OP_lit0);
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		push(machine, op->number);
	} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		push_register(machine, op->atom - DW_OP_breg0, op->number);
	} else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
		push_register(machine, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
	} else if (op->atom == DW_OP_call_frame_cfa) {
		push(machine, machine->frame_address);
	} else if (op->atom == DW_OP_plus_uconst) {
		push(machine, pop(machine) + op->number);
	} else if (op->atom == DW_OP_deref) {
		machine->failed |= !read_word(machine->stack, pop(machine), &word);
		push(machine, word);
	} else if (op->atom != DW_OP_stack_value) {
		combine(machine, op->atom);
	}
}

static bool evaluate(struct machine machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	for (size_t i = 0; i < count && !machine.failed; i++)
		execute(&machine, &ops[i]);

	uint64_t top = pop(&machine);

	if (!machine.failed)
		*result = top;
	return !machine.failed;
}

/* Leaves `*value` unless it is recovered. `*saved` is false if the frame has no rule for it. */
static bool recover(const struct machine *machine, Dwarf_Frame *frame, int number, uint64_t *value,
		    bool *saved)
{
	Dwarf_Op space[3], *ops = NULL;
	size_t count = 0;
	uint64_t place;

	*saved = dwarf_frame_register(frame, number, space, &ops, &count) == 0 && count;
	if (!*saved)
		return false;
	if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
		return evaluate(*machine, ops, count, value);
	return evaluate(*machine, ops, count, &place) && read_word(machine->stack, place, value);
}

static enum unwind_step step_by_table(Dwarf_Frame *frame, struct registers *registers,
				      const struct stack_copy *stack)
{
	struct machine machine = { .registers = registers, .stack = stack };
	struct registers caller = *registers;
	bool interrupted = false, saved;
	Dwarf_Op *ops = NULL;
	size_t count = 0;

	if (dwarf_frame_info(frame, NULL, NULL, &interrupted) != IP ||
	    dwarf_frame_cfa(frame, &ops, &count) ||
	    !evaluate(machine, ops, count, &machine.frame_address))
		return UNWIND_FAILED;
	if (!recover(&machine, frame, IP, &caller.values[IP], &saved))
		return saved ? UNWIND_CUT_OFF : UNWIND_OUTERMOST;
	/* A register that an epilogue has popped lies below the copy, and has its value already. */
	for (int number = 0; number < IP; number++)
		recover(&machine, frame, number, &caller.values[number], &saved);
	caller.values[SP] = machine.frame_address;
	*registers = caller;
	return interrupted ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}

static enum unwind_step step_by_pointer(struct registers *registers, const struct stack_copy *stack)
{
	uint64_t *values = registers->values;
	uint64_t base = values[BP];

	if (!read_word(stack, base + 8, &values[IP]) || !read_word(stack, base, &values[BP]))
		return UNWIND_FAILED;
	values[SP] = base + 16;
	return UNWIND_GUESSED;
}

static Dwarf_Frame *frame_at(struct unwinder *unwinder, uint64_t address)
{
	Dwarf_Frame *frame;

	return unwinder && dwarf_cfi_addrframe(unwinder->tables, address, &frame) == 0 ? frame
										       : NULL;
}

enum unwind_step unwinder_step(struct unwinder *unwinder, uint64_t address,
			       struct registers *registers, const struct stack_copy *stack)
{
	Dwarf_Frame *frame = frame_at(unwinder, address);
	uint64_t before = registers->values[SP];
	enum unwind_step step =
		frame ? step_by_table(frame, registers, stack) : step_by_pointer(registers, stack);

	free(frame);
	if (step == UNWIND_CALLER || step == UNWIND_GUESSED)
		return registers->values[SP] > before ? step : UNWIND_FAILED;
	return step;
}

bool unwinder_may_be_entry(struct unwinder *unwinder, uint64_t address)
{
	Dwarf_Frame *frame = frame_at(unwinder, address);
	Dwarf_Op *ops = NULL;
	size_t count = 0;
	bool entry = !frame || (dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 &&
				ops->atom == DW_OP_bregx && ops->number == SP && ops->number2 == 8);

	free(frame);
	return entry;
}
