#include "binary/x86_64/entry.h"

#include <string.h>

#include "binary/x86_64/gates.h"

#define MAX_SKIPPED 24
#define NEIGHBOURHOOD 4096
#define GO_CHECK_LENGTH 8
#define GO_MORESTACK_LENGTH 48

static bool starts_instruction(const struct body *body, uint64_t address)
{
	struct range range;
	struct body other;

	if (!binary_range_at(body->binary, address, &range) ||
	    !body_init(&other, body->binary, range.start, body->traits))
		return false;
	bool found = body_find(&other, address) != NO_NODE;

	body_deinit(&other);
	return found;
}

/* Where the bytes would jump if they were a jump, relative to themselves; else 0. */
static int64_t jump_distance(const uint8_t *bytes)
{
	int32_t distance;

	if (bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70)
		return 2 + (int8_t)bytes[1];
	if (bytes[0] == 0xe9) {
		memcpy(&distance, bytes + 1, sizeof(distance));
		return 5LL + distance;
	}
	if (bytes[0] != 0x0f || (bytes[1] & 0xf0) != 0x80)
		return 0;
	memcpy(&distance, bytes + 2, sizeof(distance));
	return 6LL + distance;
}

/*
 * Assembly shares code: glibc's mempcpy jumps to the second instruction of memmove. Whether a
 * neighbour jumps to an address after `start`, up to `last`.
 */
static bool neighbour_joins(const struct body *body, uint64_t start, uint64_t last)
{
	uint8_t bytes[2 * NEIGHBOURHOOD];
	size_t count;
	const struct range *code = binary_code(body->binary, &count);
	struct range own = g_array_index(body->parts, struct part, 0).range;
	uint64_t from = start;

	for (size_t i = 0; i < count; i++)
		if (start >= code[i].start && start < code[i].end)
			from = start - MIN(start - code[i].start, NEIGHBOURHOOD);
	size_t size = binary_read(body->binary, from, bytes, sizeof(bytes));

	for (size_t at = 0; at + 6 <= size; at++) {
		uint64_t source = from + at;
		bool near = source + 130 > start && source < last + 130;

		if (!near && bytes[at] != 0xe9 && bytes[at] != 0x0f)
			continue;
		uint64_t target = source + (uint64_t)jump_distance(bytes + at);

		if (target > start && target <= last && (source < own.start || source >= own.end) &&
		    starts_instruction(body, source))
			return true;
	}
	return false;
}

/* Each jump back to `node` is announced by a site of its own, so the entry after it is ignored. */
static bool add_repeats(struct code_function *function, const struct body *body,
			const struct node *node)
{
	for (uint32_t i = node->jumpers; i != NO_NODE; i = body_node(body, i)->sibling) {
		const struct insn *jump = &body_node(body, i)->insn;
		struct code_site site = insn_site(jump, (struct frame_rule){ 0 }, jump->condition);

		if (jump->probe == PROBE_REFUSED)
			return false;
		g_array_append_val(function->repeats, site);
	}
	return !node->foreign;
}

/* The first instruction that takes a probe at all. */
static uint32_t place_first(struct code_function *function, const struct body *body)
{
	struct frame_rule frame = { 0 };
	uint32_t index = body->entry;

	for (int skipped = 0; skipped < MAX_SKIPPED && index != NO_NODE; skipped++) {
		const struct node *node = body_node(body, index);

		if (!add_repeats(function, body, node))
			break;
		if (node->insn.probe != PROBE_REFUSED) {
			function->entry = insn_site(&node->insn, frame, CONDITION_ALWAYS);
			return index;
		}
		function->late |= node->insn.pace == PACE_UNBOUNDED;
		if (node->insn.flow != FLOW_NEXT || !frame_rule_forward(&frame, &node->insn))
			break;
		index = node->next;
	}
	return NO_NODE;
}

/* Moves the entry on to an emulated instruction that runs exactly as often. */
static void move_to_emulated(struct code_function *function, const struct body *body,
			     uint32_t index)
{
	struct frame_rule frame = function->entry.frame;
	const struct node *node = body_node(body, index);

	for (int skipped = 0; node->insn.probe != PROBE_EMULATED; skipped++) {
		if (skipped == MAX_SKIPPED || !insn_is_plain(&node->insn) ||
		    node->next == NO_NODE || !frame_rule_forward(&frame, &node->insn))
			return;
		node = body_node(body, node->next);
		/* A computed jump leads only to code whose frame is complete. */
		bool in_prologue = frame.offset == 0 && node->insn.offset < 0;

		if (node_is_join(node) || (body->opaque && !in_prologue))
			return;
	}
	if (function->leaf && node->insn.address != function->entry.address &&
	    neighbour_joins(body, function->entry.address, node->insn.address))
		return;
	function->entry = insn_site(&node->insn, frame, CONDITION_ALWAYS);
}

/* Whether the code at `index` calls the runtime for more stack, then starts the function again. */
static bool grows_stack(const struct body *body, uint32_t index)
{
	bool called = false;

	for (int i = 0; i < GO_MORESTACK_LENGTH && index != NO_NODE; i++) {
		const struct node *node = body_node(body, index);

		if (node->insn.flow == FLOW_JUMP)
			return called && node->taken == body->entry;
		called |= node->insn.flow == FLOW_CALL;
		index = node->next;
	}
	return false;
}

/* Go restarts a function to grow its stack or to preempt it, but only up to the stack check. */
static bool place_past_stack_check(struct code_function *function, const struct body *body)
{
	const struct insn *check = NULL;
	uint32_t index = body->entry;

	for (int i = 0; i < GO_CHECK_LENGTH && index != NO_NODE; i++) {
		const struct node *node = body_node(body, index);

		if (node->insn.flow == FLOW_BRANCH && grows_stack(body, node->taken))
			check = &node->insn;
		else if (!insn_is_plain(&node->insn) || node->insn.offset)
			break;
		index = node->next;
	}
	if (!check || check->probe == PROBE_REFUSED)
		return false;
	function->entry = insn_site(check, (struct frame_rule){ 0 }, check->condition ^ 1);
	return true;
}

void entry_place(struct code_function *function, const struct body *body, enum placement placement)
{
	uint64_t address = body_node(body, body->entry)->insn.address;

	if (binary_is_go(body->binary, address) && place_past_stack_check(function, body))
		return;
	uint32_t first = place_first(function, body);

	if (first == NO_NODE)
		function->refusal = "none of its first instructions can take a probe safely";
	else if (placement == PLACE_CHEAP)
		move_to_emulated(function, body, first);
}

void entry_place_gates(struct code_function *function, const struct body *body)
{
	uint64_t start = body_node(body, body->entry)->insn.address, last = start;
	GArray *gates = function->gates;

	if (function->refusal || function->brief || binary_is_go(body->binary, start))
		return;
	gates_place(gates, body, function->exits);
	for (guint i = 0; i < gates->len; i++)
		last = MAX(last, g_array_index(gates, struct code_site, i).address);
	if (function->leaf && last > function->entry.address && neighbour_joins(body, start, last))
		g_array_set_size(gates, 0);
}
