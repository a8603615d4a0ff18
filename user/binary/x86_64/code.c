#include "binary/x86_64/code.h"

#include "binary/x86_64/entry.h"
#include "binary/x86_64/exits.h"

#define MAX_BRIEF 64
#define MAX_BRIEF_NODES 512

static bool calls_nothing(const struct body *body)
{
	for (uint32_t i = 0; i < body->nodes->len; i++)
		if (body_node(body, i)->reached && insn_is_call(&body_node(body, i)->insn))
			return false;
	return true;
}

/* The most instructions from a node to the return, or more than MAX_BRIEF. Zero is unknown. */
// NOLINTNEXTLINE(misc-no-recursion): at most MAX_BRIEF deep
static unsigned longest_way(const struct body *body, uint32_t index, unsigned depth, uint8_t *ways)
{
	if (index == NO_NODE || ways[index])
		return index == NO_NODE ? 0 : ways[index];
	const struct node *node = body_node(body, index);

	/* A loop finds this too. */
	ways[index] = MAX_BRIEF + 1;
	if (depth == MAX_BRIEF || node->insn.pace != PACE_PLAIN || node->insn.sp == SP_LOADED)
		return ways[index];
	unsigned rest = longest_way(body, node->next, depth + 1, ways);
	unsigned other = longest_way(body, node->taken, depth + 1, ways);

	rest = MAX(rest, other);
	for (uint32_t i = 0; node->insn.flow == FLOW_JUMP_INDIRECT && i < body->nodes->len; i++) {
		other = body_node(body, i)->foreign ? longest_way(body, i, depth + 1, ways) : 0;
		rest = MAX(rest, other);
	}
	return ways[index] = (uint8_t)(MIN(rest, MAX_BRIEF) + 1);
}

static bool is_brief(const struct body *body)
{
	uint8_t ways[MAX_BRIEF_NODES] = { 0 };

	return !body->escapes && !body->opaque && !body->transfers->len &&
	       body->nodes->len <= MAX_BRIEF_NODES && calls_nothing(body) &&
	       longest_way(body, body->entry, 0, ways) <= MAX_BRIEF;
}

bool code_function_init(struct code_function *function, struct binary *binary, uint64_t address,
			enum placement placement, const struct code_traits *traits)
{
	struct body body;

	if (!body_init(&body, binary, address, traits))
		return false;
	*function = (struct code_function){
		.repeats = g_array_new(FALSE, FALSE, sizeof(struct code_site)),
		.gates = g_array_new(FALSE, FALSE, sizeof(struct code_site)),
		.exits = g_array_new(FALSE, FALSE, sizeof(struct code_site)),
		.transfers = g_array_ref(body.transfers),
		.leaf = calls_nothing(&body),
		.brief = is_brief(&body),
		.escapes = true,
	};
	if (body.invalid) {
		function->refusal = "it runs into bytes that are no known instruction";
		function->brief = false;
	} else {
		entry_place(function, &body, placement);
		function->escapes = !exits_place(function->exits, &body, placement) || body.escapes;
		if (placement == PLACE_CHEAP)
			entry_place_gates(function, &body);
	}
	body_deinit(&body);
	return true;
}

void code_function_deinit(struct code_function *function)
{
	g_array_unref(function->repeats);
	g_array_unref(function->gates);
	g_array_unref(function->exits);
	g_array_unref(function->transfers);
}

uint16_t code_clobbers(struct binary *binary, uint64_t from, uint64_t to)
{
	const struct code_traits traits = { 0 };
	uint16_t written = 0;
	struct insn insn;

	for (; from < to; from = insn_end(&insn)) {
		if (!insn_decode_run(&insn, 1, binary, from, &traits))
			return UINT16_MAX;
		written |= insn_writes(binary, from);
	}
	return written;
}

bool code_site_at(struct binary *binary, uint64_t address, const struct code_traits *traits,
		  struct code_site *site)
{
	struct insn insn;

	if (!insn_decode_run(&insn, 1, binary, address, traits) || insn.probe == PROBE_REFUSED)
		return false;
	*site = insn_site(&insn, (struct frame_rule){ 0 }, CONDITION_ALWAYS);
	return true;
}
