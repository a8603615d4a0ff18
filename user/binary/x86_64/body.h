/*
 * The control-flow graph of one function, with its `.cold` parts. Only instructions that control
 * is shown to reach are `reached`, and only those may be probed: the rest may be data.
 */
#pragma once

#include "binary/x86_64/insn.h"

#define NO_NODE UINT32_MAX
#define UNKNOWN_DEPTH INT32_MIN

struct node {
	struct insn insn;
	uint32_t next, taken;	   /* successors, or NO_NODE */
	uint32_t previous;	   /* the node that falls through to this one, or NO_NODE */
	uint32_t jumpers, sibling; /* a list of the nodes that jump here */
	int32_t depth, bp_depth;   /* of rsp and rbp, from rsp at the entry */
	bool reached;
	bool foreign; /* also reached in a way that has no edge: a table, an exception */
};

struct part {
	struct range range;
	uint32_t first, count;
	bool clean; /* nothing suggests that it holds data */
};

struct body {
	struct binary *binary;
	const struct code_traits *traits;
	GArray *nodes; /* struct node, part by part, in address order */
	GArray *parts;
	GArray *transfers; /* struct code_transfer */
	uint32_t entry;
	bool escapes;
	bool opaque;  /* a computed jump may lead anywhere in it */
	bool invalid; /* control reaches bytes that we cannot decode */
};

bool body_init(struct body *body, struct binary *binary, uint64_t address,
	       const struct code_traits *traits);
void body_deinit(struct body *body);

/* The node of the instruction that starts at `address`, or NO_NODE. */
uint32_t body_find(const struct body *body, uint64_t address);
/* Whether control can go from node `from` to node `to`. */
bool body_leads(const struct body *body, uint32_t from, uint32_t to);

static inline struct node *body_node(const struct body *body, uint32_t index)
{
	return &g_array_index(body->nodes, struct node, index);
}

/* Whether it is reached other than by falling through. */
static inline bool node_is_join(const struct node *node)
{
	return node->foreign || node->jumpers != NO_NODE;
}
