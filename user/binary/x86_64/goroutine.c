#include "binary/x86_64/goroutine.h"

#include <string.h>

#include "binary/x86_64/insn.h"

#define GOROUTINE_REGISTER 14
#define PROLOGUE_LENGTH 4
#define FS_PREFIX 0x64
/* mov %fs:OFFSET, %reg: the prefix, REX, the opcode, ModRM, SIB and the offset. */
#define ABSOLUTE_LOAD_LENGTH 9

/* It loads `%fs:OFFSET`, or if it is position-independent, `$OFFSET` and then `%fs:(%reg)`. */
static bool find_offset(struct binary *binary, uint64_t function, int32_t *offset)
{
	struct insn run[PROLOGUE_LENGTH];
	size_t count =
		insn_decode_run(run, PROLOGUE_LENGTH, binary, function, &(struct code_traits){ 0 });

	for (size_t i = 0; i < count; i++) {
		uint8_t bytes[INSN_MAX_LENGTH] = { 0 };

		binary_read(binary, run[i].address, bytes, run[i].length);
		if (bytes[0] != FS_PREFIX)
			continue;
		if (run[i].length == ABSOLUTE_LOAD_LENGTH)
			memcpy(offset, bytes + ABSOLUTE_LOAD_LENGTH - sizeof(*offset),
			       sizeof(*offset));
		else if (i && run[i - 1].operand == OPERAND_CONSTANT)
			*offset = (int32_t)run[i - 1].target;
		else
			return false;
		return true;
	}
	return false;
}

struct location location_of_goroutine(struct binary *binary)
{
	if (!binary_has_old_go(binary))
		return (struct location){ .base = GOROUTINE_REGISTER, .size = 8 };

	const struct symbol *symbol = binary_find(binary, "runtime.morestack");
	int32_t offset;

	if (!symbol || !find_offset(binary, symbol->address, &offset))
		return (struct location){ .base = BASE_NONE };
	return (struct location){
		.base = BASE_THREAD, .offset = offset, .size = 8, .in_memory = true
	};
}
