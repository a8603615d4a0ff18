/*
 * What the planner asks of machine code: which instructions can stand for a function's entry, its
 * exits and the resumption of a caller. Addresses are the file's. Nothing here attaches.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "binary/binary.h"

/* How the running kernel and the target treat probes. */
struct code_traits {
	bool long_nops;		/* are emulated */
	bool shadow_stack;	/* is on, so no probe may sit on a call */
	struct insn_memo *memo; /* speeds up decoding; may be NULL */
};

/* A call's frame is the address of its return address. At a site, it is a register plus this. */
struct frame_rule {
	int32_t offset;
	bool from_bp;
};

/* Below 16, a condition is that of a jcc; its lowest bit negates it. */
#define CONDITION_ALWAYS 16

struct code_site {
	uint64_t address;
	struct frame_rule frame;
	uint16_t mnemonic;
	uint8_t condition;
	bool stepped;
};

/* A direct call or jump from one function to the start of another. */
struct code_transfer {
	uint64_t target;
	struct code_site site; /* its frame is not set */
	bool tail;
	bool probeable;
};

enum placement {
	PLACE_CHEAP, /* on emulated instructions where that can be proved right */
	PLACE_EXACT, /* on the true boundaries */
};

struct code_function {
	const char *refusal; /* why its entry cannot be probed, or NULL */
	struct code_site entry;
	/* All of struct code_site. Where the code loops back to `entry`, which is no new call. */
	GArray *repeats;
	GArray *gates;	   /* may stand for `entry`, and share sites with `exits`; or empty */
	GArray *exits;	   /* of its own code; a tail call ends at its callee's */
	GArray *transfers; /* struct code_transfer */
	bool escapes;	   /* it can end where only its caller sees: an indirect tail call */
	bool leaf;	   /* it calls nothing */
	bool brief;	   /* a leaf that returns within a few dozen plain instructions */
	bool late;	   /* `entry` comes after work of unbounded length */
};

/* False if there is no code at `address`. The exits are there even when `refusal` is set. */
bool code_function_init(struct code_function *function, struct binary *binary, uint64_t address,
			enum placement placement, const struct code_traits *traits);
void code_function_deinit(struct code_function *function);

/* The registers written from `from` up to `to` in straight code, a bit for each by encoding. */
uint16_t code_clobbers(struct binary *binary, uint64_t from, uint64_t to);
/* Whether a probe may sit on the instruction that starts at `address`, and at what price. */
bool code_site_at(struct binary *binary, uint64_t address, const struct code_traits *traits,
		  struct code_site *site);

const char *code_mnemonic(const struct code_site *site);

static inline bool code_condition_holds(uint8_t condition, uint32_t flags)
{
	if (condition == CONDITION_ALWAYS)
		return true;
	uint32_t carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	uint32_t sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	uint32_t tests = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
			 parity << 5 | less << 6 | (less | zero) << 7;

	return (tests >> (condition >> 1) ^ condition) & 1;
}
