/* What tracing each function has cost in a run so far, for choosing among them. */
#include "capture/engine.h"
#include "capture/guide.h"
#include "capture/outlet.h"

/* What an exit on demand is taken to fire for each call, with the time to disarm it. */
#define HITS_ON_DEMAND 50

/* The budget is for one thread, and several may share the cost. */
static double share_of_busiest_thread(const struct capture *capture)
{
	g_autoptr(GList) threads = g_hash_table_get_values(capture->threads);
	uint64_t total = 1;

	for (const GList *item = threads; item; item = item->next)
		total += ((const struct thread *)item->data)->cost_ns;
	return MIN(1.0, (double)(capture->outlet.greatest_cost_ns + 1) / (double)total);
}

/* A shared site counts in full: the others that hold it may not be chosen. */
static double cost_of(const struct unit *unit)
{
	const struct unit_live *live = unit->live;
	double cost = 0;

	for (guint i = 0; i < live->held->len; i++) {
		const struct site *site = live->held->pdata[i];
		uint64_t hits = live->departures
					? MIN(site->live->hits, live->calls * HITS_ON_DEMAND)
					: site->live->hits;

		cost += (double)hits * site->price_ns;
	}
	return cost;
}

void capture_each_load(const struct capture *capture, load_fn *visit, void *data)
{
	double elapsed = (double)MAX(outlet_time(&capture->outlet, capture->position), 1);
	double scale = share_of_busiest_thread(capture) / elapsed;

	for (guint i = 0; i < capture->plan.units->len; i++) {
		const struct unit *unit = capture->plan.units->pdata[i];
		const struct unit_live *live = unit->live;

		if (unit->kind != UNIT_FUNCTION || unit->tap || !live ||
		    live->state == UNIT_REFUSED)
			continue;
		visit(data, &unit->region, live->calls || live->region != NO_REGION,
		      unit->region.exact_overhead > 0 ? MAX(live->load, cost_of(unit) * scale)
						      : cost_of(unit) * scale);
	}
}
