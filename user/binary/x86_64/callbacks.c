#include "binary/x86_64/callbacks.h"

#include <string.h>

#include "binary/x86_64/body.h"
#include "binary/x86_64/operand.h"

#define CHUNK 65536
#define CALLEE_SAVED (1U << 3 | 1U << 5 | 0xf000)
#define STEP_LIMIT 100000

struct hunt {
	struct binary *binary;
	const GArray *receivers;
	uint16_t argument; /* its register, as a bit */
	GHashTable *searched, *functions;
};

/* Control reaches `node` with the address in `registers`. */
struct state {
	uint32_t node;
	uint16_t registers;
};

static const struct code_traits traits;

static bool is_receiver(const struct hunt *hunt, uint64_t address, bool is_slot)
{
	for (size_t i = 0; i < hunt->receivers->len; i++) {
		const struct receiver *receiver =
			&g_array_index(hunt->receivers, struct receiver, i);

		if (receiver->address == address && receiver->is_slot == is_slot)
			return true;
	}
	return false;
}

static bool leads_to_receiver(const struct hunt *hunt, uint64_t target)
{
	struct insn stub[2];

	if (!binary_in_plt(hunt->binary, target))
		return is_receiver(hunt, target, false);

	size_t count = insn_decode_run(stub, G_N_ELEMENTS(stub), hunt->binary, target, &traits);

	return count && stub[count - 1].flow == FLOW_JUMP_INDIRECT &&
	       is_receiver(hunt, stub[count - 1].target, true);
}

static bool calls_receiver(const struct hunt *hunt, const struct insn *insn)
{
	if (insn->flow == FLOW_CALL_INDIRECT || insn->flow == FLOW_JUMP_INDIRECT)
		return insn->operand == OPERAND_MEMORY && is_receiver(hunt, insn->target, true);
	return (insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH) &&
	       leads_to_receiver(hunt, insn->target);
}

static uint16_t registers_after(struct binary *binary, const struct insn *insn, uint16_t registers)
{
	uint8_t bytes[3] = { 0 };

	if (insn_is_call(insn))
		return registers & CALLEE_SAVED;
	binary_read(binary, insn->address, bytes, sizeof(bytes));

	uint8_t rex = (bytes[0] & 0xf0) == 0x40 ? bytes[0] : 0;
	uint8_t opcode = bytes[!!rex], modrm = bytes[!!rex + 1];
	unsigned source =
		opcode == 0x89 ? (modrm >> 3 & 7) | (rex & 4) << 1 : (modrm & 7) | (rex & 1) << 3;
	bool copies =
		(opcode == 0x89 || opcode == 0x8b) && modrm >> 6 == 3 && registers >> source & 1;
	uint16_t written = insn_writes(binary, insn->address);

	return copies ? registers | written : registers & ~written;
}

/* Whether the constant that node `load` puts in a register can reach a receiver. */
static bool is_passed(const struct hunt *hunt, const struct body *body, uint32_t load)
{
	const struct node *first = body_node(body, load);
	struct state state = { first->next, insn_writes(hunt->binary, first->insn.address) };
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct state));
	g_autoptr(GArray) visits = g_array_new(FALSE, TRUE, sizeof(uint16_t));
	uint16_t *seen = (uint16_t *)g_array_set_size(visits, body->nodes->len)->data;

	g_array_append_val(pending, state);
	for (int steps = 0; pending->len && steps < STEP_LIMIT; steps++) {
		state = g_array_index(pending, struct state, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (state.node == NO_NODE || !(state.registers & ~seen[state.node]))
			continue;
		seen[state.node] |= state.registers;

		const struct node *node = body_node(body, state.node);

		if (state.registers & hunt->argument && calls_receiver(hunt, &node->insn))
			return true;

		uint16_t after = registers_after(hunt->binary, &node->insn, state.registers);
		struct state successors[] = { { node->taken, after }, { node->next, after } };

		g_array_append_vals(pending, successors, G_N_ELEMENTS(successors));
	}
	return false;
}

static void search_function(const struct hunt *hunt, uint64_t inside)
{
	struct range range;
	struct body body;

	if (!binary_range_at(hunt->binary, inside, &range) ||
	    !g_hash_table_add(hunt->searched, (void *)range.start) ||
	    !body_init(&body, hunt->binary, range.start, &traits))
		return;
	for (uint32_t i = 0; i < body.nodes->len; i++) {
		const struct insn *insn = &body_node(&body, i)->insn;
		bool constant =
			insn->operand == OPERAND_ADDRESS ||
			(insn->operand == OPERAND_CONSTANT && !binary_is_relocatable(hunt->binary));

		if (constant && binary_in_code(hunt->binary, insn->target) &&
		    binary_range_at(hunt->binary, insn->target, &range) &&
		    range.start == insn->target && is_passed(hunt, &body, i))
			g_hash_table_add(hunt->functions, (void *)insn->target);
	}
	body_deinit(&body);
}

/* Bytes that only look like a call cost no more than a needless look at their function. */
static void scan_chunk(const struct hunt *hunt, uint64_t address, GHashTable *other_stubs)
{
	uint8_t bytes[CHUNK + 4];
	size_t size = binary_read(hunt->binary, address, bytes, sizeof(bytes));

	for (size_t i = 0; i + 5 <= size; i++) {
		bool direct = bytes[i] == 0xe8 || bytes[i] == 0xe9;
		int32_t distance;

		if (!direct && bytes[i] != 0x15 && bytes[i] != 0x25)
			continue;
		memcpy(&distance, bytes + i + 1, sizeof(distance));

		uint64_t target = address + i + 5 + distance;

		if (g_hash_table_contains(other_stubs, (void *)target))
			continue;
		if (direct ? leads_to_receiver(hunt, target) : is_receiver(hunt, target, true))
			search_function(hunt, address + i);
		else if (direct && binary_in_plt(hunt->binary, target))
			g_hash_table_add(other_stubs, (void *)target);
	}
}

void find_callbacks(struct binary *binary, const GArray *receivers, unsigned number,
		    GHashTable *functions)
{
	struct location location = location_of_argument(number, false);
	g_autoptr(GHashTable) searched = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) other_stubs = g_hash_table_new(NULL, NULL);
	size_t count;
	const struct range *code = binary_code(binary, &count);

	if (location.in_memory || !receivers->len)
		return;

	const struct hunt hunt = { binary, receivers, 1U << location.base, searched, functions };

	for (size_t i = 0; i < count; i++)
		for (uint64_t address = code[i].start; address < code[i].end; address += CHUNK)
			scan_chunk(&hunt, address, other_stubs);
}
