/*
 * Control flows from the entry along forward edges, and stops at exit sites and wherever time may
 * pass. A place where it stops is a gate if it takes a cheap probe and cannot be reached in another
 * way. If it is none, the flow is made to stop a step earlier, until all such places are gates.
 */
#include "binary/x86_64/gates.h"

#define MAX_SKIPPED 48
#define MAX_VISITS 128
#define MAX_GATES 6

struct visit {
	uint32_t node;
	uint8_t skipped;
	bool exit, stop;
	bool reached;
};

/* In the order of the nodes, so each comes after all that lead to it. */
struct flood {
	const struct body *body;
	struct visit visits[MAX_VISITS];
	unsigned count;
};

static struct visit *find(struct flood *flood, uint32_t node)
{
	for (unsigned i = flood->count; i-- > 0 && flood->visits[i].node >= node;)
		if (flood->visits[i].node == node)
			return &flood->visits[i];
	return NULL;
}

static void add(struct flood *flood, uint32_t node, unsigned skipped)
{
	struct visit *visit = find(flood, node);

	if (!visit) {
		for (visit = &flood->visits[flood->count++];
		     visit > flood->visits && visit[-1].node > node; visit--)
			*visit = visit[-1];
		*visit = (struct visit){ .node = node };
	}
	visit->skipped = (uint8_t)MAX(visit->skipped, skipped);
}

static bool is_exit(const GArray *exits, uint64_t address)
{
	for (guint i = 0; i < exits->len; i++)
		if (g_array_index(exits, struct code_site, i).address == address)
			return true;
	return false;
}

static bool flows_on(const struct node *node, uint32_t index)
{
	bool jumps = node->insn.flow == FLOW_JUMP || node->insn.flow == FLOW_BRANCH;

	if (jumps && (node->taken == NO_NODE || node->taken <= index))
		return false;
	return node->insn.flow == FLOW_JUMP ||
	       (node->next != NO_NODE && (jumps || insn_is_plain(&node->insn)));
}

/* False if it meets no exit. */
static bool spread(struct flood *flood, const GArray *exits)
{
	bool any = false;

	add(flood, flood->body->entry, 0);
	for (unsigned i = 0; i < flood->count; i++) {
		struct visit *visit = &flood->visits[i];
		const struct node *node = body_node(flood->body, visit->node);

		visit->exit = is_exit(exits, node->insn.address);
		visit->stop = visit->exit || !flows_on(node, visit->node) ||
			      visit->skipped == MAX_SKIPPED || flood->count + 2 > MAX_VISITS;
		any |= visit->exit;
		if (!visit->stop && node->next != NO_NODE)
			add(flood, node->next, visit->skipped + 1U);
		if (!visit->stop && node->taken != NO_NODE)
			add(flood, node->taken, visit->skipped + 1U);
	}
	return any;
}

static bool passes(const struct visit *visit)
{
	return visit && visit->reached && !visit->stop;
}

/* Counts the ways to a node by whether the flow comes that way; with `block`, it no longer will. */
static void count_ways(struct flood *flood, const struct node *node, unsigned ways[2], bool block)
{
	uint32_t from = node->previous, jumper = node->jumpers;

	for (; from != NO_NODE || jumper != NO_NODE; from = NO_NODE) {
		if (from == NO_NODE) {
			from = jumper;
			jumper = body_node(flood->body, from)->sibling;
		}
		struct visit *visit = find(flood, from);

		ways[passes(visit)]++;
		if (block && passes(visit))
			visit->stop = true;
	}
}

static bool is_sound(const struct visit *visit, const struct node *node)
{
	return !node->foreign && node->depth != UNKNOWN_DEPTH &&
	       (!visit->stop || visit->exit || node->insn.probe == PROBE_EMULATED);
}

/* One pass over the flow. False if it had to be made shorter. */
static bool holds(struct flood *flood)
{
	for (unsigned i = 1; i < flood->count; i++)
		flood->visits[i].reached = false;
	flood->visits[0].reached = true;
	for (unsigned i = 1; i < flood->count; i++) {
		struct visit *visit = &flood->visits[i];
		const struct node *node = body_node(flood->body, visit->node);
		unsigned ways[2] = { 0 };

		count_ways(flood, node, ways, false);
		visit->reached = ways[true] > 0;
		if (visit->reached && (ways[false] || !is_sound(visit, node))) {
			count_ways(flood, node, ways, true);
			return false;
		}
	}
	return true;
}

void gates_place(GArray *sites, const struct body *body, const GArray *exits)
{
	struct flood flood = { .body = body };
	bool shared = false;

	if (body->opaque || node_is_join(body_node(body, body->entry)) || !spread(&flood, exits))
		return;
	while (!holds(&flood))
		continue;
	for (unsigned i = 0; i < flood.count; i++) {
		const struct visit *visit = &flood.visits[i];
		const struct node *node = body_node(body, visit->node);

		if (!visit->reached || !visit->stop)
			continue;
		struct code_site site =
			insn_site(&node->insn, (struct frame_rule){ .offset = -node->depth },
				  CONDITION_ALWAYS);

		shared |= visit->exit && !site.stepped;
		g_array_append_val(sites, site);
	}
	if (!shared || sites->len > MAX_GATES)
		g_array_set_size(sites, 0);
}
