/*
 * From each ret we walk backwards over plain instructions. They have one successor each, so the
 * walk is a tree. A branch of it ends on an emulated instruction; where it cannot, that branch
 * alone gets a stepped site, and the other ways to the same ret stay cheap.
 */
#include "binary/x86_64/exits.h"

#define MAX_SKIPPED 40
/* Each of these fires also when it goes the other way, so many of them cost more than a step. */
#define MAX_CONDITIONAL 8

struct search {
	const struct body *body;
	GArray *sites;
	unsigned conditional;
};

static bool cover(struct search *search, uint32_t index, struct frame_rule frame, int skipped);

static bool cover_branch(struct search *search, uint32_t index, bool taken, struct frame_rule frame)
{
	const struct node *node = body_node(search->body, index);
	struct code_site site = insn_site(&node->insn, frame, node->insn.condition ^ !taken);

	if (node->insn.probe != PROBE_EMULATED || search->conditional == MAX_CONDITIONAL)
		return false;
	search->conditional++;
	if (body_leads(search->body, taken ? node->next : node->taken, index))
		return false;
	g_array_append_val(search->sites, site);
	return true;
}

// NOLINTNEXTLINE(misc-no-recursion): at most MAX_SKIPPED deep
static bool cover_edge(struct search *search, uint32_t from, bool taken, struct frame_rule frame,
		       int skipped)
{
	const struct insn *insn = &body_node(search->body, from)->insn;

	if (insn->flow == FLOW_BRANCH)
		return cover_branch(search, from, taken, frame);
	if (insn->flow != FLOW_JUMP && (!insn_is_plain(insn) || !frame_rule_backward(&frame, insn)))
		return false;
	return cover(search, from, frame, skipped + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool cover_predecessors(struct search *search, uint32_t index, struct frame_rule frame,
			       int skipped)
{
	const struct body *body = search->body;
	const struct node *node = body_node(body, index);

	if (node->foreign || index == body->entry || skipped == MAX_SKIPPED)
		return false;
	if (node->previous != NO_NODE && !cover_edge(search, node->previous, false, frame, skipped))
		return false;
	for (uint32_t i = node->jumpers; i != NO_NODE; i = body_node(body, i)->sibling)
		if (!cover_edge(search, i, true, frame, skipped))
			return false;
	return true;
}

static bool any_emulated(const GArray *sites, guint from)
{
	for (guint i = from; i < sites->len; i++)
		if (!g_array_index(sites, struct code_site, i).stepped)
			return true;
	return false;
}

static bool add_site(GArray *sites, const struct insn *insn, struct frame_rule frame)
{
	struct code_site site = insn_site(insn, frame, CONDITION_ALWAYS);

	if (insn->probe != PROBE_REFUSED)
		g_array_append_val(sites, site);
	return insn->probe != PROBE_REFUSED;
}

/* Adds sites such that control passes one at, or shortly before, each visit of the node. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool cover(struct search *search, uint32_t index, struct frame_rule frame, int skipped)
{
	const struct insn *insn = &body_node(search->body, index)->insn;
	guint mark = search->sites->len;

	if (insn->probe != PROBE_EMULATED && cover_predecessors(search, index, frame, skipped) &&
	    (insn->probe == PROBE_REFUSED || any_emulated(search->sites, mark)))
		return true;
	g_array_set_size(search->sites, mark);
	return add_site(search->sites, insn, frame);
}

bool exits_place(GArray *sites, const struct body *body, enum placement placement)
{
	struct search search = { .body = body, .sites = sites };
	const struct frame_rule at_return = { 0 };
	bool complete = true;

	for (uint32_t i = 0; i < body->nodes->len; i++) {
		const struct node *node = body_node(body, i);

		if (!node->reached || node->insn.flow != FLOW_RETURN)
			continue;
		if (placement == PLACE_CHEAP && !body->opaque)
			complete &= cover(&search, i, at_return, 0);
		else
			complete &= add_site(sites, &node->insn, at_return);
	}
	return complete;
}
