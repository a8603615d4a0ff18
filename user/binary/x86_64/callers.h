/* Step 4 of the planner: seeing a call end from its caller's side. */
#pragma once

#include "binary/x86_64/code.h"

/* What follows a return address. Frame rules give the frame of the call that has returned. */
struct resumption {
	struct code_site site;	/* the first emulated instruction; if there is none, `first` */
	struct code_site first; /* the first that takes a probe at all */
	bool probeable;
	/* If not 0, the caller returns at once too: its frame is this many bytes higher. */
	uint32_t hop;
};

/* Reads a few instructions, trusting that `address` follows a call: see callers_list(). */
struct resumption resumption_at(struct binary *binary, uint64_t address, enum placement placement,
				const struct code_traits *traits);

struct call_site {
	uint64_t address, return_address;
	bool direct;	/* it can call only one function */
	bool exclusive; /* its resumption's site is reached from this call alone */
};

/* Appends a struct call_site for each call that the function at `start` really makes. */
void callers_list(struct binary *binary, uint64_t start, const struct code_traits *traits,
		  GArray *calls);

/* `import` is the callee's name if the call goes through the PLT or GOT; else see `target`. */
typedef void caller_fn(void *data, uint64_t return_address, uint64_t target, const char *import);

/* Visits all bytes that look like a direct call. A few are none, which callers_list() tells. */
void callers_scan(struct binary *binary, caller_fn *visit, void *data);
