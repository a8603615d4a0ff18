#include "binary/x86_64/switch.h"

#include <string.h>

#define LOOK_BACK 12
#define MAX_CASES 65536
#define CONDITION_ABOVE 7

struct table {
	uint64_t address;
	size_t width; /* 4 for offsets from the table, 8 for addresses */
	size_t cases; /* as a bounds check gives them, or 0 */
};

/* Past its known length, a table is read for as long as it points into the body. */
static size_t read_table(const struct body *body, const struct table *table, GArray *targets)
{
	uint8_t bytes[512];
	size_t size = 0, at = 0, inside = 0;

	for (size_t i = 0; i < MAX_CASES; i++, at += table->width) {
		uint64_t target;
		int32_t offset;

		if (at + table->width > size) {
			at = 0;
			size = binary_read(body->binary, table->address + i * table->width, bytes,
					   sizeof(bytes));
			if (size < table->width)
				break;
		}
		if (table->width == sizeof(offset)) {
			memcpy(&offset, bytes + at, sizeof(offset));
			target = table->address + (uint64_t)(int64_t)offset;
		} else {
			memcpy(&target, bytes + at, sizeof(target));
		}
		if (body_find(body, target) != NO_NODE)
			inside++;
		else if (i >= table->cases)
			break;
		g_array_append_val(targets, target);
	}
	return inside;
}

/* Reads the few instructions before the jump for the table's kind, place and bounds check. */
static struct table describe(const struct body *body, uint32_t index)
{
	struct table table = { 0 };
	bool checked = false;

	for (int i = 0; i < LOOK_BACK && index != NO_NODE; i++) {
		const struct insn *insn = &body_node(body, index)->insn;

		if (insn->operand == OPERAND_TABLE && !table.width && i < 2)
			table = (struct table){ .address = insn->target, .width = 8 };
		else if (insn->operand == OPERAND_OFFSETS && !table.width && i < 5)
			table.width = 4;
		else if (insn->operand == OPERAND_ADDRESS && !table.address && !checked)
			table.address = insn->target;
		else if (insn->operand == OPERAND_LIMIT && checked && insn->target < MAX_CASES)
			table.cases = insn->target + 1;
		if (checked || insn_is_call(insn) ||
		    (insn->flow == FLOW_BRANCH && insn->condition != CONDITION_ABOVE))
			break;
		checked = insn->flow == FLOW_BRANCH;
		index = body_node(body, index)->previous;
	}
	return table;
}

/* The lea of a table is often hoisted far from its jump, so any lea in the body may be it. */
static size_t read_all_tables(const struct body *body, GArray *targets)
{
	size_t inside = 0;

	for (uint32_t i = 0; i < body->nodes->len; i++) {
		const struct insn *insn = &body_node(body, i)->insn;

		if (insn->operand == OPERAND_ADDRESS)
			inside += read_table(body, &(struct table){ insn->target, 4, 0 }, targets);
	}
	return inside;
}

bool switch_targets(const struct body *body, uint32_t node, bool *searched, GArray *targets)
{
	struct table table = describe(body, node);
	size_t before = targets->len;

	if (table.width && table.address && !read_table(body, &table, targets))
		g_array_set_size(targets, before);
	if (table.width != 4)
		return targets->len > before;
	if (!*searched)
		*searched = read_all_tables(body, targets) > 0;
	return *searched || targets->len > before;
}
