#include "binary/x86_64/escapes.h"

#include "binary/x86_64/body.h"
#include "binary/x86_64/switch.h"

static bool leaves(struct body *body, uint32_t index)
{
	const struct insn *insn = &body_node(body, index)->insn;

	if (insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH)
		return binary_in_plt(body->binary, insn->target);
	if (insn->flow != FLOW_JUMP_INDIRECT)
		return false;

	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool searched = false;

	return insn->operand == OPERAND_MEMORY ||
	       (!body->opaque && !switch_targets(body, index, &searched, targets));
}

void code_escapes(struct binary *binary, uint64_t address, const struct code_traits *traits,
		  GArray *sites)
{
	struct body body;

	if (!body_init(&body, binary, address, traits))
		return;
	for (uint32_t i = 0; i < body.nodes->len; i++) {
		const struct node *node = body_node(&body, i);

		if (node->reached && node->depth == 0 && node->insn.probe != PROBE_REFUSED &&
		    leaves(&body, i)) {
			struct code_site site = insn_site(&node->insn, (struct frame_rule){ 0 },
							  node->insn.condition);

			g_array_append_val(sites, site);
		}
	}
	body_deinit(&body);
}
