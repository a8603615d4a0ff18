/*
 * An input becomes the code of a few adjacent functions. Whatever it is, each site must start an
 * instruction, and one of a kind that the kernel can probe without harm.
 */
#include <Zydis/Zydis.h>
#include <string.h>

#include "../unit/specimen.h"
#include "binary/x86_64/arrivals.h"
#include "binary/x86_64/callers.h"

#define FUNCTIONS 4
#define FUNCTION_BYTES 64
#define CODE_BYTES (FUNCTIONS * FUNCTION_BYTES)
#define RET 0xc3

static char *image;
static size_t image_size;
static uint8_t *code;
static uint64_t code_address;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void build_image(void)
{
	g_autofree char *path = g_build_filename(specimen_directory(), "blank", NULL);

	specimen_run("for f in 0 1 2 3; do\n"
		     "  echo \".type f$f, @function; f$f: .fill 64, 1, 0xd6; .size f$f, 64\"\n"
		     "done | gcc -x assembler -shared -nostdlib -Wl,-z,noexecstack -o blank -");
	g_assert_true(g_file_get_contents(path, &image, &image_size, NULL));
	code = memmem(image, image_size, "\xd6\xd6\xd6\xd6\xd6\xd6\xd6\xd6", 8);

	g_autoptr(binary_t) binary = specimen_open("blank", NULL);

	code_address = specimen_address(binary, "f0");
}

static bool is_harmless(const ZydisDecodedInstruction *instruction)
{
	return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       !(instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK) &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_SYSCALL &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_UD2 &&
	       instruction->mnemonic != ZYDIS_MNEMONIC_INT3 &&
	       !(instruction->mnemonic == ZYDIS_MNEMONIC_NOP && instruction->length == 5);
}

/* Decodes from the start of the site's function. Past bytes that are no instruction, all is open.
 */
static void check_site(const struct code_site *site)
{
	uint64_t offset = site->address - code_address, at = offset - offset % FUNCTION_BYTES;
	ZydisDecodedInstruction instruction = { 0 };
	ZydisDecoder decoder;

	g_assert_cmpuint(offset, <, CODE_BYTES);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (; at <= offset; at += instruction.length) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code + at,
							      CODE_BYTES - at, &instruction))) {
			g_assert_cmpuint(at, !=, offset);
			return;
		}
	}
	g_assert_cmpuint(at - instruction.length, ==, offset);
	g_assert_true(is_harmless(&instruction));
}

static void check_sites(const GArray *sites)
{
	for (guint i = 0; i < sites->len; i++)
		check_site(&g_array_index(sites, struct code_site, i));
}

static void check_function(struct binary *binary, uint64_t address, enum placement placement,
			   const struct code_traits *traits)
{
	g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct call_site));
	g_autoptr(GArray) arrivals = g_array_new(FALSE, FALSE, sizeof(struct code_site));
	struct code_function function;

	g_assert_true(code_function_init(&function, binary, address, placement, traits));
	if (!function.refusal)
		check_site(&function.entry);
	check_sites(function.repeats);
	check_sites(function.gates);
	check_sites(function.exits);
	code_function_deinit(&function);

	callers_list(binary, address, traits, calls);
	for (guint i = 0; i < calls->len; i++) {
		uint64_t after = g_array_index(calls, struct call_site, i).return_address;
		struct resumption resumption = resumption_at(binary, after, placement, traits);

		if (resumption.probeable) {
			check_site(&resumption.first);
			check_site(&resumption.site);
		}
	}
	arrivals_find(binary, address, traits, arrivals);
	check_sites(arrivals);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!image)
		build_image();
	if (!size)
		return 0;
	memset(code, RET, CODE_BYTES);
	memcpy(code, data + 1, MIN(size - 1, CODE_BYTES));

	const struct code_traits traits = { .long_nops = data[0] & 1, .shadow_stack = data[0] & 2 };
	g_autoptr(binary_t) binary = specimen_from_bytes(image, image_size);

	for (uint64_t offset = 0; offset < CODE_BYTES; offset += FUNCTION_BYTES)
		check_function(binary, code_address + offset,
			       data[0] & 4 ? PLACE_EXACT : PLACE_CHEAP, &traits);
	return 0;
}
