/* The instruction memo against the decoder, on this program's libraries and on random bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>

#include "binary/x86_64/memo.h"

#define REAL_BYTES 8192
#define RANDOM_BYTES 200000

static void assert_same_at_every_byte(const uint8_t *bytes, size_t size)
{
	struct code_traits traits = { .memo = insn_memo_create() };

	for (int pass = 0; pass < 3; pass++) {
		traits.long_nops = traits.shadow_stack = pass == 2;
		for (size_t at = 0; at < size; at++) {
			struct insn recalled, decoded;

			insn_recall(&recalled, bytes + at, size - at, 0x1000 + at, &traits);
			insn_decode(&decoded, bytes + at, size - at, 0x1000 + at, &traits);
			assert_memory_equal(&recalled, &decoded,
					    offsetof(struct insn, condition) + 1);
		}
	}
	g_free(traits.memo);
}

static void real_code_is_recalled_as_decoded(void **state)
{
	(void)state;
	assert_same_at_every_byte((const uint8_t *)ZydisDecoderDecodeInstruction, REAL_BYTES);
}

static void random_bytes_are_recalled_as_decoded(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(97);
	g_autofree uint8_t *bytes = g_malloc(RANDOM_BYTES);

	(void)state;
	for (size_t i = 0; i < RANDOM_BYTES; i++)
		bytes[i] = (uint8_t)g_rand_int(random);
	assert_same_at_every_byte(bytes, RANDOM_BYTES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_code_is_recalled_as_decoded),
		cmocka_unit_test(random_bytes_are_recalled_as_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
