#include "binary/x86_64/callees.h"

#include "binary/x86_64/body.h"

#define STUB_INSTRUCTIONS 3

static const struct code_traits any_kernel;

static struct callee through_slot(struct binary *binary, const struct insn *insn)
{
	bool indirect = insn->flow == FLOW_CALL_INDIRECT || insn->flow == FLOW_JUMP_INDIRECT;

	if (!indirect || insn->operand != OPERAND_MEMORY)
		return (struct callee){ 0 };
	return (struct callee){ .import = binary_import_at(binary, insn->target) };
}

static struct callee callee_of(const struct body *body, const struct insn *insn)
{
	struct insn stub[STUB_INSTRUCTIONS];

	if (insn->flow != FLOW_CALL && insn->flow != FLOW_JUMP && insn->flow != FLOW_BRANCH)
		return through_slot(body->binary, insn);
	if (!binary_in_plt(body->binary, insn->target))
		return (struct callee){ body_find(body, insn->target) == NO_NODE ? insn->target : 0,
					NULL };

	size_t count =
		insn_decode_run(stub, G_N_ELEMENTS(stub), body->binary, insn->target, &any_kernel);

	return count ? through_slot(body->binary, &stub[count - 1]) : (struct callee){ 0 };
}

GArray *code_callees(struct binary *binary, uint64_t address)
{
	GArray *callees = g_array_new(false, false, sizeof(struct callee));
	struct body body;

	if (!body_init(&body, binary, address, &any_kernel))
		return callees;
	for (uint32_t i = 0; i < body.nodes->len; i++) {
		const struct node *node = body_node(&body, i);
		struct callee callee =
			node->reached ? callee_of(&body, &node->insn) : (struct callee){ 0 };

		if (callee.address || callee.import)
			g_array_append_val(callees, callee);
	}
	body_deinit(&body);
	return callees;
}
