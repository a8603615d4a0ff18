#include "capture/auto/verdict.h"

#include "model/units.h"

/* Shares of the budget: calls below the first are seldom why it was passed, below the second never.
 */
#define BLAMELESS_SHARE 0.1
#define NEGLIGIBLE_SHARE 0.02
/* A stall can have one sampled for no fault of its own, but hardly twice. */
#define MAX_STRIKES 2
/* How much hot functions may have slowed the calls of one that was tried beside them. */
#define SLOWDOWN 8
#define TELLING_NS (200 * NS_PER_MS)

static double own_cost(const struct prospect *prospect)
{
	return prospect->calls_ns / (double)MAX(prospect->watched_ns, 1);
}

static void add_outcome(struct prospect *prospect, const struct outcome *outcome, bool confirming)
{
	prospect->refused |= !outcome->probed;
	prospect->seen |= outcome->seen;
	prospect->calls_ns += (double)outcome->calls * outcome->call_ns;
	prospect->watched_ns += outcome->watched_ns;
	if (!outcome->sampled)
		prospect->exact_cost = MAX(prospect->exact_cost, outcome->load);
	prospect->doubtful = outcome->sampled;

	double own = own_cost(prospect);

	prospect->cost = MAX(prospect->exact_cost, own);
	if (!confirming)
		prospect->cost = MAX(prospect->cost, MIN(outcome->load, SLOWDOWN * own));
}

/* Refuses those that were sampled and whose own calls cost that much. Returns whether any did. */
static bool refuse_from(const GPtrArray *tried, double cost)
{
	bool any = false;

	for (guint i = 0; i < tried->len; i++) {
		struct prospect *prospect = tried->pdata[i];

		if (prospect->doubtful && own_cost(prospect) >= cost)
			any = prospect->refused = true;
	}
	return any;
}

/* Where no function's calls explain it, the exits of some are too dear. */
static void lay_blame(const GPtrArray *tried, const struct outcome *outcomes, double budget)
{
	if (refuse_from(tried, BLAMELESS_SHARE * budget) ||
	    refuse_from(tried, NEGLIGIBLE_SHARE * budget))
		return;
	for (guint i = 0; i < tried->len; i++) {
		struct prospect *prospect = tried->pdata[i];

		prospect->strikes +=
			outcomes[i].sampled && outcomes[i].load >= BLAMELESS_SHARE * budget;
		prospect->refused |= prospect->strikes >= MAX_STRIKES;
	}
}

static void mark_fitted(const GPtrArray *prospects, bool fitted)
{
	for (guint i = 0; i < prospects->len; i++)
		((struct prospect *)prospects->pdata[i])->fitted = fitted;
}

void verdict_pass(const GPtrArray *all, const GPtrArray *tried, const struct outcome *outcomes,
		  double budget)
{
	bool confirming = tried != all, fitted = true;

	for (guint i = 0; i < tried->len; i++) {
		add_outcome(tried->pdata[i], &outcomes[i], confirming);
		fitted &= !outcomes[i].sampled;
	}
	if (confirming)
		lay_blame(tried, outcomes, budget);
	if (fitted) {
		mark_fitted(all, false);
		mark_fitted(tried, true);
	}
}

static bool is_negligible(const struct prospect *prospect, double budget)
{
	return own_cost(prospect) < NEGLIGIBLE_SHARE * budget;
}

bool verdict_is_final(const struct prospect *prospect, double budget)
{
	return !prospect->doubtful && (prospect->fitted || is_negligible(prospect, budget));
}

void verdict_close(struct prospect *prospect, double budget)
{
	prospect->doubtful &= prospect->strikes || prospect->watched_ns < TELLING_NS;
	prospect->refused |= !verdict_is_final(prospect, budget);
}
