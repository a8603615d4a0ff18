#include "binary/x86_64/code.h"

#include "binary/x86_64/entry.h"
#include "binary/x86_64/exits.h"

#define MAX_BRIEF 64

static bool calls_nothing(const struct body *body)
{
	for (uint32_t i = 0; i < body->nodes->len; i++)
		if (body_node(body, i)->reached && insn_is_call(&body_node(body, i)->insn))
			return false;
	return true;
}

static bool is_brief(const struct body *body)
{
	if (body->escapes || body->transfers->len || body->nodes->len > MAX_BRIEF)
		return false;
	for (uint32_t i = 0; i < body->nodes->len; i++) {
		const struct node *node = body_node(body, i);

		if (!node->reached)
			continue;
		if (node->insn.pace != PACE_PLAIN || insn_is_call(&node->insn) || node->foreign ||
		    node->insn.sp == SP_LOADED ||
		    (node->taken <= i && body_leads(body, node->taken, i)))
			return false;
	}
	return true;
}

bool code_function_init(struct code_function *function, struct binary *binary, uint64_t address,
			enum placement placement, const struct code_traits *traits)
{
	struct body body;

	if (!body_init(&body, binary, address, traits))
		return false;
	*function = (struct code_function){
		.repeats = g_array_new(FALSE, FALSE, sizeof(struct code_site)),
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
	}
	body_deinit(&body);
	return true;
}

void code_function_deinit(struct code_function *function)
{
	g_array_unref(function->repeats);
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
