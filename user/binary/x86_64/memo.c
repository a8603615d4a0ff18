/*
 * No instruction is the beginning of another, so bytes that equal a remembered instruction are
 * that instruction. How many to compare is guessed from the first three; a wrong guess is a miss.
 */
#include "binary/x86_64/memo.h"

#include <string.h>

#define LENGTH_BITS 16
#define ENTRY_BITS 14
#define LONGEST 7

struct insn_memo {
	uint8_t lengths[1 << LENGTH_BITS];
	struct {
		uint64_t key;
		struct insn insn; /* as if at address 0 */
	} entries[1 << ENTRY_BITS];
};

struct insn_memo *insn_memo_create(void)
{
	return g_new0(struct insn_memo, 1);
}

static size_t slot(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static uint64_t key_of(uint64_t word, unsigned length, const struct code_traits *traits)
{
	uint64_t tag = length | traits->long_nops << 4 | traits->shadow_stack << 5;

	return (word & ((1ULL << 8 * length) - 1)) | tag << 8 * LONGEST;
}

/* Clears the 32-bit distance of a direct call or jump, which differs each time, and returns it. */
static int32_t take_distance(uint64_t *word)
{
	unsigned opcode_bits = (*word & 0xfe) == 0xe8 ? 8 : (*word & 0xf0ff) == 0x800f ? 16 : 0;
	int32_t distance = opcode_bits ? (int32_t)(*word >> opcode_bits) : 0;

	if (opcode_bits)
		*word &= (1ULL << opcode_bits) - 1;
	return distance;
}

static bool has_relative_target(const struct insn *insn)
{
	return insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH || insn->flow == FLOW_CALL ||
	       insn->operand == OPERAND_ADDRESS || insn->operand == OPERAND_MEMORY;
}

void insn_recall(struct insn *insn, const uint8_t *bytes, size_t size, uint64_t address,
		 const struct code_traits *traits)
{
	struct insn_memo *memo = traits->memo;
	uint64_t word;

	if (!memo || size < INSN_MAX_LENGTH) {
		insn_decode(insn, bytes, size, address, traits);
		return;
	}
	memcpy(&word, bytes, sizeof(word));
	int32_t distance = take_distance(&word);
	uint8_t *length = &memo->lengths[slot(word & 0xffffff, LENGTH_BITS)];
	uint64_t key = key_of(word, *length, traits);

	if (*length && memo->entries[slot(key, ENTRY_BITS)].key == key) {
		*insn = memo->entries[slot(key, ENTRY_BITS)].insn;
	} else {
		insn_decode(insn, distance ? (const uint8_t *)&word : bytes,
			    distance ? sizeof(word) : size, 0, traits);
		if (insn->length <= LONGEST && insn->flow != FLOW_INVALID) {
			*length = insn->length;
			key = key_of(word, *length, traits);
			memo->entries[slot(key, ENTRY_BITS)].key = key;
			memo->entries[slot(key, ENTRY_BITS)].insn = *insn;
		}
	}
	insn->address = address;
	if (has_relative_target(insn))
		insn->target += address + (uint64_t)(int64_t)distance;
}
