/* Where an argument is: by the calling convention, or by the assembler text of a USDT note. */
#pragma once

#include "binary/binary.h"

/* Registers go by their encoding, from 0 for rax to 15 for r15. */
enum {
	BASE_STACK = 4, /* at a function's entry or exit, it points to the return address */
	BASE_NONE = 16,
	BASE_FILE,   /* the file's bias */
	BASE_THREAD, /* the pointer to thread-local storage */
};

/* The number base + index * scale + offset, or what memory holds there. */
struct location {
	int64_t offset;
	uint8_t base, index, scale; /* `scale` is 0 if there is no index */
	uint8_t shift;		    /* 8 for a register such as ah */
	uint8_t size;
	bool is_signed, in_memory;
};

struct location location_of_argument(unsigned number, bool go);
struct location location_of_result(void);
struct location location_of_return_address(void);
/* NULL, or why argument `number` of a USDT note cannot be read. */
const char *location_in_note(struct binary *binary, const char *arguments, unsigned number,
			     struct location *location);
