#include "binary/x86_64/ifunc.h"

#include "binary/x86_64/body.h"

static bool holds(const GArray *addresses, uint64_t address)
{
	for (guint i = 0; i < addresses->len; i++)
		if (g_array_index(addresses, uint64_t, i) == address)
			return true;
	return false;
}

void ifunc_variants(struct binary *binary, uint64_t resolver, GArray *addresses)
{
	const struct code_traits traits = { 0 };
	struct body body;

	if (!body_init(&body, binary, resolver, &traits))
		return;
	for (uint32_t i = 0; i < body.nodes->len; i++) {
		const struct node *node = body_node(&body, i);
		uint64_t address = node->insn.target;
		bool taken =
			node->insn.operand == OPERAND_ADDRESS ||
			(node->insn.operand == OPERAND_CONSTANT && !binary_is_relocatable(binary));
		struct range range;

		if (node->reached && taken && binary_range_at(binary, address, &range) &&
		    range.start == address && !holds(addresses, address))
			g_array_append_val(addresses, address);
	}
	body_deinit(&body);
}
