/*
 * A sample is explained by the innermost traced function on its stack, and the better the nearer
 * that is to where it fell. Functions are taken greedily, by what they add to that for their cost.
 * So a hot leaf loses to a caller that is called less often, and a leaf that is cheap wins. Cheap
 * callers of much of the time come last: they give the tree, and the time of a whole request.
 */
#include "capture/auto/chooser.h"

#define LEAST_SHARE 0.01
#define LEAST_GAIN 0.004
#define LEAST_CONTEXT_SHARE 0.1
#define MAX_EXPLAINING 16
#define MAX_CHOSEN 24
/* Idle threads outnumber busy ones, so waiting gets a fixed weight, beside 1 for working. */
#define WAITING_WEIGHT 0.2
/* Load varies, and a run that passes its budget is no longer exact. */
#define USABLE_BUDGET 0.6
/* Of the budget: what taking any function is deemed to cost, and the most that context may. */
#define FIXED_COST 0.03
#define MOSTLY 0.9

static double weight_of(const struct census *census, const struct trail *trail)
{
	if (trail_is_busy(trail))
		return (double)trail->ns / (double)census->busy_ns;
	return WAITING_WEIGHT * (double)trail->ns / (double)MAX(census->blocked_ns, 1);
}

struct sighting {
	struct place *place;
	double share, working;
	double hidden; /* the part of it that is inside a named function of the same library */
	const struct trail *last;
};

static bool is_behind_a_name(const struct trail *trail, uint32_t index)
{
	const struct place *place = trail->places[index];

	if (place->file->program_name)
		return false;
	for (uint32_t i = index; i < trail->count; i++) {
		if (!trail->places[i] || trail->places[i]->file != place->file)
			break;
		if (!trail->places[i]->nameless)
			return i > index;
	}
	return false;
}

static void sight(struct sighting *sightings, const struct trail *trail, double weight)
{
	for (uint32_t i = 0; i < trail->count; i++) {
		struct sighting *sighting =
			trail->places[i] ? &sightings[trail->places[i]->id] : NULL;

		if (!sighting || sighting->last == trail)
			continue;
		sighting->place = trail->places[i];
		sighting->last = trail;
		sighting->share += weight;
		sighting->working += trail_is_busy(trail) ? weight : 0;
		if (is_behind_a_name(trail, i))
			sighting->hidden += weight;
	}
}

static int largest_share_first(const void *left, const void *right)
{
	const struct prospect *a = left, *b = right;

	return (a->share < b->share) - (a->share > b->share);
}

GArray *chooser_prospects(const struct census *census, size_t place_count, size_t limit)
{
	GArray *prospects = g_array_new(false, false, sizeof(struct prospect));
	struct sighting *sightings = g_new0(struct sighting, place_count);

	for (guint i = 0; i < census->trails->len; i++)
		sight(sightings, census->trails->pdata[i],
		      weight_of(census, census->trails->pdata[i]));
	for (size_t id = 0; id < place_count; id++) {
		const struct sighting *sighting = &sightings[id];
		struct prospect prospect = { .place = sighting->place,
					     .share = sighting->share,
					     .working = sighting->working };

		/* A library's entry point says more than an address inside it. */
		if (sighting->place && sighting->share >= LEAST_SHARE &&
		    sighting->place->selector && sighting->hidden < MOSTLY * sighting->share)
			g_array_append_val(prospects, prospect);
	}
	g_free(sightings);
	g_array_sort(prospects, largest_share_first);
	return g_array_set_size(prospects, MIN(prospects->len, limit));
}

struct standing {
	const struct prospect *prospect; /* NULL if the place is none */
	double gain;
	const struct trail *last;
	bool chosen;
};

struct choosing {
	const struct census *census;
	const GArray *prospects;
	struct standing *standings; /* by place id */
	double budget, left;
	GPtrArray *chosen;
};

static struct standing *standing_at(const struct choosing *choosing, const struct trail *trail,
				    uint32_t index)
{
	struct place *place = trail->places[index];

	return place && choosing->standings[place->id].prospect ? &choosing->standings[place->id]
								: NULL;
}

/*
 * Work that is rare may not have come up in the trial. Of its functions only the outermost is
 * likely to be called as rarely; those within may be called millions of times.
 */
static bool is_safe_guess(const struct choosing *choosing, const struct trail *trail,
			  uint32_t index)
{
	while (++index < trail->count) {
		const struct standing *caller = standing_at(choosing, trail, index);

		if (caller)
			return caller->prospect->seen;
	}
	return true;
}

static void add_gains(struct choosing *choosing, const struct trail *trail)
{
	double weight = weight_of(choosing->census, trail);
	uint32_t nearest = 0;

	for (; nearest < trail->count; nearest++) {
		const struct standing *standing = standing_at(choosing, trail, nearest);

		if (standing && standing->chosen)
			break;
	}

	double explained = nearest < trail->count ? 1.0 / (1 + nearest) : 0;

	for (uint32_t i = 0; i < nearest; i++) {
		struct standing *standing = standing_at(choosing, trail, i);

		if (!standing || standing->last == trail ||
		    !(standing->prospect->seen || is_safe_guess(choosing, trail, i)))
			continue;
		standing->last = trail;
		standing->gain += weight * (1.0 / (1 + i) - explained);
	}
}

static struct standing *standing_of(const struct choosing *choosing, guint prospect)
{
	return &choosing->standings[g_array_index(choosing->prospects, struct prospect, prospect)
					    .place->id];
}

static struct standing *best_buy(struct choosing *choosing)
{
	struct standing *best = NULL;
	double best_value = 0;

	for (guint i = 0; i < choosing->prospects->len; i++) {
		standing_of(choosing, i)->gain = 0;
		standing_of(choosing, i)->last = NULL;
	}
	for (guint i = 0; i < choosing->census->trails->len; i++)
		add_gains(choosing, choosing->census->trails->pdata[i]);
	for (guint i = 0; i < choosing->prospects->len; i++) {
		struct standing *standing = standing_of(choosing, i);
		double cost = g_array_index(choosing->prospects, struct prospect, i).cost;
		double value = standing->gain / (cost + FIXED_COST * choosing->budget);

		if (standing->gain >= LEAST_GAIN && cost <= choosing->left && value > best_value) {
			best = standing;
			best_value = value;
		}
	}
	return best;
}

static void take(struct choosing *choosing, struct standing *standing)
{
	standing->chosen = true;
	choosing->left -= standing->prospect->cost;
	g_ptr_array_add(choosing->chosen, (void *)standing->prospect);
}

static void add_context(struct choosing *choosing)
{
	for (guint i = 0; i < choosing->prospects->len && choosing->chosen->len < MAX_CHOSEN; i++) {
		struct standing *standing = standing_of(choosing, i);
		const struct prospect *prospect = standing->prospect;

		if (prospect && !standing->chosen && prospect->seen && !prospect->place->nameless &&
		    !prospect->place->file->libc && prospect->share >= LEAST_CONTEXT_SHARE &&
		    prospect->cost <= MIN(choosing->left, FIXED_COST * choosing->budget))
			take(choosing, standing);
	}
}

GPtrArray *chooser_choose(const struct census *census, size_t place_count, const GArray *prospects,
			  double budget)
{
	GPtrArray *chosen = g_ptr_array_new();
	struct standing *standings = g_new0(struct standing, place_count);
	struct choosing choosing = { census, prospects, standings, budget, USABLE_BUDGET * budget,
				     chosen };
	struct standing *best;

	for (guint i = 0; i < prospects->len; i++)
		if (!g_array_index(prospects, struct prospect, i).refused)
			standing_of(&choosing, i)->prospect =
				&g_array_index(prospects, struct prospect, i);
	while (chosen->len < MAX_EXPLAINING && (best = best_buy(&choosing)))
		take(&choosing, best);
	add_context(&choosing);
	g_free(standings);
	return chosen;
}
