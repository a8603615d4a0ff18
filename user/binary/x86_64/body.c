/*
 * Each part is decoded from its start, which gives the instruction boundaries; control is then
 * followed over those from the entry, from jump tables and from landing pads.
 */
#include "binary/x86_64/body.h"

#include <Zydis/Mnemonic.h>

#include "binary/x86_64/memo.h"
#include "binary/x86_64/switch.h"

#define MAX_PARTS 64
#define MAX_EPILOGUE 16
#define MAX_PART_BYTES (16U << 20)

struct walk {
	struct body *body;
	GArray *pending;     /* reached nodes whose successors are not yet known */
	GArray *after_calls; /* calls, which may never return: what follows them is walked last */
	uint32_t parts_walked;
	bool tables_searched;
};

static struct part *part_at(const struct body *body, uint64_t address)
{
	for (guint i = 0; i < body->parts->len; i++) {
		struct part *part = &g_array_index(body->parts, struct part, i);

		if (address >= part->range.start && address < part->range.end)
			return part;
	}
	return NULL;
}

uint32_t body_find(const struct body *body, uint64_t address)
{
	const struct part *part = part_at(body, address);

	if (!part)
		return NO_NODE;
	for (uint32_t low = part->first, high = low + part->count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t found = body_node(body, middle)->insn.address;

		if (found == address)
			return middle;
		if (found < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NO_NODE;
}

static bool suggests_data(const struct insn *insn, const uint8_t *bytes, struct range range)
{
	return insn->flow == FLOW_INVALID || (insn->length == 2 && !bytes[0] && !bytes[1]) ||
	       (insn->operand == OPERAND_MEMORY && insn->target >= range.start &&
		insn->target < range.end);
}

static bool add_part(struct body *body, struct range range)
{
	if (body->parts->len == MAX_PARTS || range.end - range.start > MAX_PART_BYTES)
		return false;
	g_autofree uint8_t *bytes = g_malloc(range.end - range.start);
	size_t size = binary_read(body->binary, range.start, bytes, range.end - range.start);
	struct part part = { { range.start, range.start + size }, body->nodes->len, 0, true };
	struct node node = { .next = NO_NODE,
			     .taken = NO_NODE,
			     .previous = NO_NODE,
			     .jumpers = NO_NODE,
			     .sibling = NO_NODE };

	for (size_t at = 0; at < size; at += node.insn.length) {
		insn_recall(&node.insn, bytes + at, size - at, range.start + at, body->traits);
		part.clean &= !suggests_data(&node.insn, bytes + at, range);
		g_array_append_val(body->nodes, node);
		part.count++;
	}
	g_array_append_val(body->parts, part);
	return size > 0;
}

static void reach(struct walk *walk, uint32_t index, int32_t depth, int32_t bp_depth)
{
	struct node *node = body_node(walk->body, index);

	if (node->reached)
		return;
	node->reached = true;
	node->depth = depth;
	node->bp_depth = bp_depth;
	g_array_append_val(walk->pending, index);
}

static void reach_foreign(struct walk *walk, uint32_t index, int32_t depth, int32_t bp_depth)
{
	body_node(walk->body, index)->foreign = true;
	reach(walk, index, depth, bp_depth);
}

static void add_transfer(struct body *body, uint32_t from, uint64_t target, bool tail)
{
	const struct insn *insn = &body_node(body, from)->insn;
	struct code_transfer transfer = {
		.target = target,
		.site = insn_site(insn, (struct frame_rule){ 0 }, insn->condition),
		.tail = tail,
		.probeable = insn->probe != PROBE_REFUSED && insn->target == target,
	};

	g_array_append_val(body->transfers, transfer);
}

/* Whether the jump comes after an epilogue. Where the depth is lost, only a pop shows one. */
static bool follows_epilogue(const struct body *body, uint32_t index)
{
	const struct node *node = body_node(body, index);
	bool lost = node->depth == UNKNOWN_DEPTH;

	if (node->insn.flow != FLOW_JUMP || (node->depth && !lost))
		return false;
	for (int i = 0; i < MAX_EPILOGUE && node->previous != NO_NODE; i++) {
		node = body_node(body, node->previous);
		if (!insn_is_plain(&node->insn))
			break;
		if (node->insn.mnemonic == ZYDIS_MNEMONIC_POP ||
		    node->insn.mnemonic == ZYDIS_MNEMONIC_LEAVE || (node->depth && !lost))
			return true;
	}
	return false;
}

/* The node that a jump leads to, in a new part if need be; NO_NODE if it leaves the body. */
static uint32_t resolve(struct body *body, uint32_t from, uint64_t target)
{
	int32_t depth = body_node(body, from)->depth;
	struct range range;

	/* A function that has taken down its frame calls itself anew: that is no loop. */
	if (target == body_node(body, body->entry)->insn.address && follows_epilogue(body, from)) {
		add_transfer(body, from, target, true);
		return NO_NODE;
	}
	if (!part_at(body, target)) {
		if (binary_in_plt(body->binary, target) ||
		    !binary_range_at(body->binary, target, &range)) {
			body->escapes = true;
			return NO_NODE;
		}
		/* Taking a cold part for a callee does no harm: its exits end the same frame. */
		if (range.start == target && (depth == 0 || follows_epilogue(body, from))) {
			add_transfer(body, from, target, true);
			return NO_NODE;
		}
		add_part(body, range);
	}
	uint32_t to = body_find(body, target);

	body->escapes |= to == NO_NODE;
	return to;
}

static void follow_jump(struct walk *walk, uint32_t from)
{
	uint32_t to = resolve(walk->body, from, body_node(walk->body, from)->insn.target);
	struct node *node = body_node(walk->body, from);

	if (to == NO_NODE)
		return;
	node->taken = to;
	node->sibling = body_node(walk->body, to)->jumpers;
	body_node(walk->body, to)->jumpers = from;
	reach(walk, to, node->depth, node->bp_depth);
}

static void follow_indirect(struct walk *walk, uint32_t from)
{
	struct body *body = walk->body;
	int32_t depth = body_node(body, from)->depth;
	g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	if (!switch_targets(body, from, &walk->tables_searched, targets)) {
		body->escapes = true;
		body->opaque |= depth != 0;
	}
	for (guint i = 0; i < targets->len; i++) {
		uint32_t to = resolve(body, from, g_array_index(targets, uint64_t, i));

		if (to != NO_NODE)
			reach_foreign(walk, to, depth, body_node(body, from)->bp_depth);
	}
}

static int32_t moved(int32_t depth, int32_t by)
{
	return depth == UNKNOWN_DEPTH || __builtin_add_overflow(depth, by, &depth) ? UNKNOWN_DEPTH
										   : depth;
}

static void fall_through(struct walk *walk, uint32_t from)
{
	struct body *body = walk->body;
	struct node *node = body_node(body, from);
	const struct insn *insn = &node->insn;
	int32_t depth = node->depth,
		bp_depth = insn->bp == BP_KEPT ? node->bp_depth : UNKNOWN_DEPTH;
	uint32_t to = from + 1;

	if (insn->bp == BP_FROM_SP)
		bp_depth = moved(depth, insn->offset);
	else if (insn->sp == SP_ADD || insn->sp == SP_FROM_BP)
		depth = moved(insn->sp == SP_ADD ? depth : node->bp_depth, insn->offset);
	else
		depth = UNKNOWN_DEPTH;
	if (to == body->nodes->len || body_node(body, to)->insn.address != insn_end(insn)) {
		/* With its frame still in place it cannot go on: a call did not return. */
		if (insn_is_call(insn) || depth != 0)
			return;
		to = resolve(body, from, insn_end(insn));
		if (to != NO_NODE)
			reach_foreign(walk, to, depth, bp_depth);
		return;
	}
	node->next = to;
	body_node(body, to)->previous = from;
	reach(walk, to, depth, bp_depth);
}

/* A retpoline calls into itself, to return from there to somewhere else. */
static bool calls_into_itself(const struct body *body, const struct insn *call)
{
	const struct part *part = part_at(body, call->address);

	return call->target != insn_end(call) && call->target > part->range.start &&
	       call->target < part->range.end;
}

/* A program's own handler may go on from its breakpoint; one after a call is only padding. */
static bool is_breakpoint(const struct body *body, const struct node *node)
{
	const struct insn *before =
		node->previous == NO_NODE ? NULL : &body_node(body, node->previous)->insn;

	return node->insn.mnemonic == ZYDIS_MNEMONIC_INT3 && before && !insn_is_call(before) &&
	       before->mnemonic != ZYDIS_MNEMONIC_NOP && part_at(body, before->address)->clean &&
	       part_at(body, insn_end(&node->insn)) == part_at(body, before->address);
}

static void visit(struct walk *walk, uint32_t index)
{
	const struct insn insn = body_node(walk->body, index)->insn;

	switch (insn.flow) {
	case FLOW_BRANCH:
		follow_jump(walk, index);
		fall_through(walk, index);
		break;
	case FLOW_NEXT:
		fall_through(walk, index);
		break;
	case FLOW_JUMP:
		follow_jump(walk, index);
		break;
	case FLOW_CALL:
		walk->body->escapes |= calls_into_itself(walk->body, &insn);
		add_transfer(walk->body, index, insn.target, false);
		g_array_append_val(walk->after_calls, index);
		break;
	case FLOW_CALL_INDIRECT:
		g_array_append_val(walk->after_calls, index);
		break;
	case FLOW_JUMP_INDIRECT:
		follow_indirect(walk, index);
		break;
	case FLOW_STOP:
		if (is_breakpoint(walk->body, body_node(walk->body, index)))
			fall_through(walk, index);
		break;
	case FLOW_INVALID:
		walk->body->invalid = true;
		break;
	default:
		break;
	}
}

static uint32_t pop(GArray *indices)
{
	uint32_t index = g_array_index(indices, uint32_t, indices->len - 1);

	g_array_set_size(indices, indices->len - 1);
	return index;
}

static void reach_landing_pads(struct walk *walk)
{
	struct body *body = walk->body;
	g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	binary_landing_pads(
		body->binary,
		g_array_index(body->parts, struct part, walk->parts_walked++).range.start, pads);
	for (guint i = 0; i < pads->len; i++) {
		uint32_t pad = body_find(body, g_array_index(pads, uint64_t, i));

		if (pad != NO_NODE)
			reach_foreign(walk, pad, UNKNOWN_DEPTH, UNKNOWN_DEPTH);
	}
}

static void run(struct walk *walk)
{
	for (;;) {
		if (walk->pending->len)
			visit(walk, pop(walk->pending));
		else if (walk->after_calls->len)
			fall_through(walk, pop(walk->after_calls));
		else if (walk->parts_walked < walk->body->parts->len)
			reach_landing_pads(walk);
		else
			return;
	}
}

static bool is_padding(const struct insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_NOP || insn->flow == FLOW_STOP;
}

/* Code that no edge reaches, beside an indirect jump, is the target of a table that we missed. */
static void reach_the_rest(struct walk *walk)
{
	struct body *body = walk->body;
	const struct part own = g_array_index(body->parts, struct part, 0);
	bool indirect = false;

	for (uint32_t i = 0; i < body->nodes->len; i++)
		indirect |= body_node(body, i)->reached &&
			    body_node(body, i)->insn.flow == FLOW_JUMP_INDIRECT;
	for (uint32_t i = 0; indirect && i < own.count; i++) {
		if (body_node(body, i)->reached || is_padding(&body_node(body, i)->insn))
			continue;
		body->opaque = true;
		if (!own.clean) {
			body->escapes = true;
			return;
		}
		reach_foreign(walk, i, UNKNOWN_DEPTH, UNKNOWN_DEPTH);
		run(walk);
	}
}

/* Go resumes a function that has recovered from a panic at a call that no edge leads to. */
static void reach_recovery(struct walk *walk)
{
	struct body *body = walk->body;
	size_t count;
	const struct symbol *symbols = binary_symbols(body->binary, &count);

	for (uint32_t i = 0; i < body->nodes->len; i++) {
		const struct insn *insn = &body_node(body, i)->insn;
		size_t before = insn->flow == FLOW_CALL
					? binary_symbols_up_to(body->binary, insn->target)
					: 0;

		if (before && g_str_equal(symbols[before - 1].name, "runtime.deferreturn"))
			reach_foreign(walk, i, UNKNOWN_DEPTH, UNKNOWN_DEPTH);
	}
	run(walk);
}

bool body_init(struct body *body, struct binary *binary, uint64_t address,
	       const struct code_traits *traits)
{
	struct range range;

	if (!binary_range_at(binary, address, &range))
		return false;
	*body = (struct body){
		.binary = binary,
		.traits = traits,
		.nodes = g_array_sized_new(FALSE, FALSE, sizeof(struct node),
					   MIN(range.end - range.start, MAX_PART_BYTES) / 3),
		.parts = g_array_new(FALSE, FALSE, sizeof(struct part)),
		.transfers = g_array_new(FALSE, FALSE, sizeof(struct code_transfer)),
	};
	body->entry = add_part(body, range) ? body_find(body, address) : NO_NODE;
	if (body->entry == NO_NODE) {
		body_deinit(body);
		return false;
	}
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) after_calls = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct walk walk = { .body = body, .pending = pending, .after_calls = after_calls };

	reach(&walk, body->entry, 0, UNKNOWN_DEPTH);
	run(&walk);
	if (binary_is_go(binary, address))
		reach_recovery(&walk);
	reach_the_rest(&walk);
	return true;
}

void body_deinit(struct body *body)
{
	g_array_unref(body->nodes);
	g_array_unref(body->parts);
	g_array_unref(body->transfers);
}

bool body_leads(const struct body *body, uint32_t from, uint32_t to)
{
	g_autofree bool *seen = g_new0(bool, body->nodes->len);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	g_array_append_val(pending, from);
	while (pending->len) {
		for (uint32_t at = pop(pending); at != NO_NODE && !seen[at];) {
			const struct node *node = body_node(body, at);

			/* A switch has no edges, and is taken to lead everywhere. */
			if (at == to || (node->insn.flow == FLOW_JUMP_INDIRECT && node->depth))
				return true;
			seen[at] = true;
			if (node->taken != NO_NODE)
				g_array_append_val(pending, node->taken);
			at = node->next;
		}
	}
	return false;
}
