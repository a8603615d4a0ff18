/*
 * The one question that capture asks of the stack builder: which calls are still open? A probe
 * that ends calls must stay until they have ended.
 */
#pragma once

#include <stdint.h>

typedef void open_call_fn(void *data, uint32_t region, uint64_t begin_ns, uint64_t token);

struct open_calls {
	/* Calls `visit` for each open call on every stack that can still run. */
	void (*each)(void *owner, open_call_fn *visit, void *data);
	void *owner;
};
