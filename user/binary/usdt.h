/* The statically defined probes (USDT) of a binary. They live as long as it does. */
#pragma once

#include "binary/binary.h"

struct usdt_probe {
	const char *provider, *name;
	const char *arguments; /* in assembler syntax: "-4@%eax 8@16(%rbp)" */
	uint64_t address;
	uint64_t semaphore;  /* or 0 */
	const char *refusal; /* why it is not safe to probe, or NULL */
};

const struct usdt_probe *binary_probes(struct binary *binary, size_t *count);
