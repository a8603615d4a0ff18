/* Decoding with a memory of recent instructions. Compilers repeat themselves, so most are in it. */
#pragma once

#include "binary/x86_64/insn.h"

/* Free it with g_free(). */
struct insn_memo *insn_memo_create(void);

/* The same result as insn_decode(), through `traits->memo` if there is one. */
void insn_recall(struct insn *insn, const uint8_t *bytes, size_t size, uint64_t address,
		 const struct code_traits *traits);
