#include "binary/x86_64/arrivals.h"

#include "binary/x86_64/body.h"

#define MAX_SKIPPED 32
#define MAX_FUNCTIONS 32
#define MAX_DEPTH 2

/*
 * A function with a variable-length array also loads rsp, and then returns. So below the named
 * function itself, only an indirect jump counts as the way out.
 */
static void follow_load(const struct body *body, uint32_t index, bool named, GArray *sites)
{
	struct frame_rule loaded = { 0 };
	struct code_site site = { 0 };
	const struct insn *insn = NULL;

	for (int i = 0; i < MAX_SKIPPED && index != NO_NODE; i++) {
		insn = &body_node(body, index)->insn;
		if (insn->probe == PROBE_EMULATED ? !site.address || site.stepped
						  : insn->probe == PROBE_STEPPED && !site.address)
			site = insn_site(insn, loaded, CONDITION_ALWAYS);
		if (insn->flow != FLOW_NEXT)
			break;
		if (!frame_rule_forward(&loaded, insn))
			return;
		index = body_node(body, index)->next;
	}
	if (!site.address || (!named && insn->flow != FLOW_JUMP_INDIRECT))
		return;
	site.frame.offset += (insn->flow == FLOW_RETURN ? 8 : 0) - loaded.offset;
	g_array_append_val(sites, site);
}

void arrivals_find(struct binary *binary, uint64_t address, const struct code_traits *traits,
		   GArray *sites)
{
	struct {
		uint64_t address;
		int depth;
	} queue[MAX_FUNCTIONS] = { { address, 0 } };
	struct body body;

	for (size_t done = 0, count = 1; done < count && !sites->len; done++) {
		if (!body_init(&body, binary, queue[done].address, traits))
			continue;
		for (uint32_t i = 0; i < body.nodes->len; i++)
			if (body_node(&body, i)->reached &&
			    body_node(&body, i)->insn.sp == SP_LOADED)
				follow_load(&body, body_node(&body, i)->next, done == 0, sites);
		for (guint i = 0; i < body.transfers->len && queue[done].depth < MAX_DEPTH; i++) {
			uint64_t callee =
				g_array_index(body.transfers, struct code_transfer, i).target;

			if (count == MAX_FUNCTIONS || binary_in_plt(binary, callee))
				continue;
			queue[count].address = callee;
			queue[count++].depth = queue[done].depth + 1;
		}
		body_deinit(&body);
	}
}
