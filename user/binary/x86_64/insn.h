/* One x86-64 instruction, reduced to what placing a probe depends on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "binary/binary.h"
#include "binary/x86_64/code.h"

#define INSN_MAX_LENGTH 15

enum flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH,
	FLOW_CALL,
	FLOW_CALL_INDIRECT,
	FLOW_JUMP_INDIRECT,
	FLOW_RETURN,
	FLOW_STOP, /* it traps */
	FLOW_INVALID,
};

enum probe {
	PROBE_REFUSED, /* by the kernel, or by us because some kernel runs it wrongly */
	PROBE_STEPPED,
	PROBE_EMULATED,
};

enum sp_effect {
	SP_ADD,	    /* rsp += offset */
	SP_FROM_BP, /* rsp = rbp + offset */
	SP_LOST,    /* aligned, or moved by a variable amount */
	SP_LOADED,  /* from elsewhere: perhaps another stack */
};

enum bp_effect {
	BP_KEPT,
	BP_FROM_SP, /* rbp = rsp + offset */
	BP_LOST,
};

enum pace {
	PACE_PLAIN,
	PACE_SLOW,	/* up to hundreds of cycles: lock, pause, a fence */
	PACE_UNBOUNDED, /* rep, a system call */
};

enum operand {
	OPERAND_OTHER,
	OPERAND_ADDRESS, /* lea of `target` */
	OPERAND_MEMORY,	 /* accesses `target` */
	OPERAND_TABLE,	 /* accesses `target` + index * 8 */
	OPERAND_OFFSETS, /* movslq (base, index, 4): a step of a position-independent switch */
	OPERAND_LIMIT,	 /* compares with the constant `target` */
	OPERAND_CONSTANT,
};

struct insn {
	uint64_t address;
	uint64_t target; /* of a direct jump or call; else see `operand` */
	int32_t offset;	 /* see `sp` and `bp` */
	uint16_t mnemonic;
	uint8_t length;
	uint8_t flow, probe, sp, bp, pace, operand;
	uint8_t condition; /* of a branch, as code.h encodes it */
};

/* Bytes that are no instruction give FLOW_INVALID, one byte long. */
void insn_decode(struct insn *insn, const uint8_t *bytes, size_t size, uint64_t address,
		 const struct code_traits *traits);
/* Reads and decodes up to `count` instructions, to the first that does not fall through. */
size_t insn_decode_run(struct insn *insns, size_t count, struct binary *binary, uint64_t address,
		       const struct code_traits *traits);
/* The general registers that the instruction writes, a bit for each by its encoding. */
uint16_t insn_writes(struct binary *binary, uint64_t address);

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->address + insn->length;
}

/* Whether a stamp may be moved across it: it takes no time to speak of, and only falls through. */
static inline bool insn_is_plain(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT && insn->pace == PACE_PLAIN;
}

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->flow == FLOW_CALL || insn->flow == FLOW_CALL_INDIRECT;
}

struct code_site insn_site(const struct insn *insn, struct frame_rule frame, uint8_t condition);

/* Restates a rule that holds before `insn` for after it, or the reverse. False if it is lost. */
bool frame_rule_forward(struct frame_rule *rule, const struct insn *insn);
bool frame_rule_backward(struct frame_rule *rule, const struct insn *insn);
