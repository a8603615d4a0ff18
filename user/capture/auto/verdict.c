#include "capture/auto/verdict.h"

#include "model/units.h"

/* Calls that take less than this share of the budget are not why it was passed. */
#define BLAMELESS_SHARE 0.1
/* A stall can have one sampled for no fault of its own, but hardly twice. */
#define MAX_STRIKES 2
/* How much hot functions may have slowed the calls of one that was tried beside them. */
#define SLOWDOWN 8
#define TELLING_NS (200 * NS_PER_MS)

static void add_outcome(struct prospect *prospect, const struct outcome *outcome, bool confirming)
{
	prospect->refused |= !outcome->probed;
	prospect->seen |= outcome->seen;
	prospect->calls_ns += (double)outcome->calls * outcome->call_ns;
	prospect->watched_ns += outcome->watched_ns;
	if (!outcome->sampled)
		prospect->exact_cost = MAX(prospect->exact_cost, outcome->load);
	prospect->doubtful = outcome->sampled;

	double own = prospect->calls_ns / (double)MAX(prospect->watched_ns, 1);

	prospect->cost = MAX(prospect->exact_cost, own);
	if (!confirming)
		prospect->cost = MAX(prospect->cost, MIN(outcome->load, SLOWDOWN * own));
}

static bool is_to_blame(const struct prospect *prospect, double budget)
{
	return prospect->doubtful && prospect->cost >= BLAMELESS_SHARE * budget;
}

void verdict_pass(const GPtrArray *prospects, const struct outcome *outcomes, double budget,
		  bool confirming)
{
	bool explained = false;

	for (guint i = 0; i < prospects->len; i++) {
		add_outcome(prospects->pdata[i], &outcomes[i], confirming);
		explained |= is_to_blame(prospects->pdata[i], budget);
	}
	for (guint i = 0; confirming && i < prospects->len; i++) {
		struct prospect *prospect = prospects->pdata[i];

		prospect->strikes += prospect->doubtful && !explained;
		prospect->refused |=
			is_to_blame(prospect, budget) || prospect->strikes >= MAX_STRIKES;
	}
}

void verdict_close(struct prospect *prospect)
{
	prospect->refused |=
		prospect->doubtful && (prospect->strikes || prospect->watched_ns < TELLING_NS);
	prospect->doubtful = false;
}
