#include "binary/x86_64/callers.h"

#include <string.h>

#include "binary/x86_64/body.h"

#define MAX_SKIPPED 24
#define CALL_LENGTH 5
#define SCAN_BYTES (256U << 10)

struct resumption resumption_at(struct binary *binary, uint64_t address, enum placement placement,
				const struct code_traits *traits)
{
	struct insn run[MAX_SKIPPED];
	size_t count = insn_decode_run(run, MAX_SKIPPED, binary, address, traits);
	struct frame_rule frame = { .offset = -8 };
	struct resumption found = { 0 };

	for (size_t i = 0; i < count; i++) {
		const struct insn *insn = &run[i];

		if (!found.probeable && insn->probe != PROBE_REFUSED) {
			found.site = found.first = insn_site(insn, frame, CONDITION_ALWAYS);
			found.probeable = true;
			if (placement == PLACE_EXACT)
				break;
		}
		/* The branch that closes a loop after the call would fire on each of its turns. */
		if (insn->flow == FLOW_BRANCH && insn->target >= address &&
		    insn->target <= insn->address)
			break;
		if (insn->probe == PROBE_EMULATED) {
			found.site = insn_site(insn, frame, CONDITION_ALWAYS);
			break;
		}
		if (insn->flow == FLOW_RETURN && frame.offset < 0)
			found.hop = (uint32_t)-frame.offset;
		if (!insn_is_plain(insn) || !frame_rule_forward(&frame, insn))
			break;
	}
	return found;
}

/* False if the code after the call leaves the function, as it may when the call never returns. */
static bool describe_call(const struct body *body, const struct node *node, struct call_site *call)
{
	*call = (struct call_site){
		.address = node->insn.address,
		.return_address = insn_end(&node->insn),
		.direct = node->insn.flow == FLOW_CALL ||
			  (node->insn.operand == OPERAND_MEMORY &&
			   binary_import_at(body->binary, node->insn.target)),
		.exclusive = !body->opaque,
	};
	for (int i = 0; i < MAX_SKIPPED; i++) {
		if (node->next == NO_NODE)
			return false;
		node = body_node(body, node->next);
		call->exclusive &= !node_is_join(node);
		if (node->insn.probe == PROBE_EMULATED || !insn_is_plain(&node->insn))
			break;
	}
	return true;
}

void callers_list(struct binary *binary, uint64_t start, const struct code_traits *traits,
		  GArray *calls)
{
	struct body body;
	struct call_site call;

	if (!body_init(&body, binary, start, traits))
		return;
	for (uint32_t i = 0; i < body.nodes->len; i++) {
		const struct node *node = body_node(&body, i);

		if (node->reached && insn_is_call(&node->insn) && describe_call(&body, node, &call))
			g_array_append_val(calls, call);
	}
	body_deinit(&body);
}

struct scan {
	struct binary *binary;
	GHashTable *stubs; /* the import's name, or NULL, by the address of a PLT entry */
	caller_fn *visit;
	void *data;
};

static const char *stub_import(struct scan *scan, uint64_t stub)
{
	const struct code_traits traits = { 0 };
	struct insn run[2];
	gpointer name = NULL;

	if (g_hash_table_lookup_extended(scan->stubs, GSIZE_TO_POINTER(stub), NULL, &name))
		return name;
	size_t count = insn_decode_run(run, G_N_ELEMENTS(run), scan->binary, stub, &traits);

	if (count && run[count - 1].flow == FLOW_JUMP_INDIRECT &&
	    run[count - 1].operand == OPERAND_MEMORY)
		name = (gpointer)binary_import_at(scan->binary, run[count - 1].target);
	g_hash_table_insert(scan->stubs, GSIZE_TO_POINTER(stub), name);
	return name;
}

/* Finds `opcode` followed by a 32-bit distance: e8 is call, and ff 15 a call through a slot. */
static void scan_bytes(struct scan *scan, const uint8_t *bytes, size_t size, uint64_t address,
		       uint8_t opcode)
{
	const uint8_t *last = bytes + size - CALL_LENGTH;

	for (const uint8_t *at = bytes + 1; (at = memchr(at, opcode, (size_t)(last - at + 1)));
	     at++) {
		uint64_t after = address + (uint64_t)(at - bytes) + CALL_LENGTH;
		const char *import = NULL;
		int32_t distance;

		memcpy(&distance, at + 1, sizeof(distance));
		uint64_t target = after + (uint64_t)(int64_t)distance;

		if (opcode != 0xe8 &&
		    (at[-1] != 0xff || !(import = binary_import_at(scan->binary, target))))
			continue;
		if (!import && !binary_in_code(scan->binary, target))
			continue;
		if (!import && binary_in_plt(scan->binary, target))
			import = stub_import(scan, target);
		scan->visit(scan->data, after, target, import);
	}
}

void callers_scan(struct binary *binary, caller_fn *visit, void *data)
{
	g_autoptr(GHashTable) stubs = g_hash_table_new(NULL, NULL);
	g_autofree uint8_t *bytes = g_malloc(SCAN_BYTES);
	struct scan scan = { binary, stubs, visit, data };
	size_t count, size;
	const struct range *code = binary_code(binary, &count);

	for (size_t i = 0; i < count; i++) {
		for (uint64_t at = code[i].start; at < code[i].end; at += size - CALL_LENGTH) {
			size = binary_read(binary, at, bytes, MIN(SCAN_BYTES, code[i].end - at));
			if (size <= CALL_LENGTH)
				break;
			scan_bytes(&scan, bytes, size, at, 0xe8);
			scan_bytes(&scan, bytes, size, at, 0x15);
		}
	}
}
