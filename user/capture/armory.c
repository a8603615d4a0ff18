#include "capture/armory.h"

#include <unistd.h>

#include "capture/images.h"
#include "capture/linking.h"
#include "capture/units.h"
#include "process/process.h"

/* Relinking a batch takes about 10 us a site, and each costs a descriptor in each process. */
#define BATCH_SITES 512
#define EXIT_BATCH_SITES 192
#define SMALL_BATCH 32
/* An exit that is no longer needed stays until it has cost about as much as removing it would. */
#define SPARE_NS 200000
#define MAX_SMALL_BATCHES 96
/* A target stalls until the probes that turned hot are gone, so under a budget links are small. */
#define FINE_BATCH_SITES 6
#define FINE_LINKS 1024
#define FEW_DESCRIPTORS 4096
#define FIRST_REVIEW 16

struct batch {
	struct module *module;
	GPtrArray *sites;
	GArray *links; /* struct link */
	bool stale;
	bool fine; /* its sites are always on, under a budget */
};

struct armory {
	struct capture *capture;
	GPtrArray *batches;
	GPtrArray *changed; /* sites */
	guint batch_sites, max_small_batches;
	guint unpaced; /* sites linked since the last pause */
	uint16_t fetch_lists;
	GHashTable *fetch_ids; /* by GBytes */
};

struct armory *armory_create(struct capture *capture)
{
	struct armory *armory = g_new0(struct armory, 1);
	uint64_t descriptors = process_raise_descriptor_limit();

	armory->capture = capture;
	armory->batches = g_ptr_array_new();
	armory->changed = g_ptr_array_new();
	armory->fetch_ids = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						  (GDestroyNotify)g_bytes_unref, NULL);
	armory->batch_sites = descriptors < FEW_DESCRIPTORS ? G_MAXUINT : BATCH_SITES;
	armory->max_small_batches = (guint)MIN(descriptors / 16, MAX_SMALL_BATCHES);
	if (!programs_have_links(capture->programs)) {
		armory->batch_sites = 1;
		armory->max_small_batches = G_MAXUINT;
	}
	return armory;
}

static void free_batch(struct armory *armory, struct batch *batch)
{
	links_close(armory->capture, batch->links, NULL);
	g_array_unref(batch->links);
	g_ptr_array_unref(batch->sites);
	g_free(batch);
}

void armory_disarm(struct armory *armory)
{
	for (guint i = 0; i < armory->batches->len; i++)
		free_batch(armory, armory->batches->pdata[i]);
	g_ptr_array_set_size(armory->batches, 0);
}

void armory_destroy(struct armory *armory)
{
	const GPtrArray *sites = armory->capture->plan.sites;

	armory_disarm(armory);
	for (guint i = 0; i < sites->len; i++) {
		struct site *site = sites->pdata[i];

		if (site->live)
			g_ptr_array_unref(site->live->holders);
		g_clear_pointer(&site->live, g_free);
	}
	g_ptr_array_unref(armory->batches);
	g_ptr_array_unref(armory->changed);
	g_hash_table_unref(armory->fetch_ids);
	g_free(armory);
}

/* Sites that read the same values share one list in the kernel. 0 if there is no room. */
static uint16_t fetch_list_id(struct armory *armory, const struct fetch_list *list)
{
	g_autoptr(GBytes) key = g_bytes_new_static(list, sizeof(*list));
	uint16_t id = (uint16_t)GPOINTER_TO_UINT(g_hash_table_lookup(armory->fetch_ids, key));

	if (id || armory->fetch_lists + 1 == MAX_FETCH_LISTS)
		return id;
	id = ++armory->fetch_lists;
	programs_set_fetch_list(armory->capture->programs, id, list);
	g_hash_table_insert(armory->fetch_ids, g_steal_pointer(&key), GUINT_TO_POINTER(id));
	return id;
}

static void note_change(struct armory *armory, struct site *site)
{
	if (!site->live->changed)
		g_ptr_array_add(armory->changed, site);
	site->live->changed = true;
}

void armory_hold(struct armory *armory, struct site *site, struct unit *unit, bool steady)
{
	if (!site->live) {
		site->live = g_new0(struct site_live, 1);
		site->live->armed_at = NEVER;
		site->live->review_at = FIRST_REVIEW;
		site->live->holders = g_ptr_array_sized_new(1);
		if (site->fetches) {
			site->live->fetch_list = fetch_list_id(armory, site->fetches);
			site->refused |= !site->live->fetch_list;
		}
	}
	g_ptr_array_add(site->live->holders, unit);
	site->live->steady += steady;
	note_change(armory, site);
}

void armory_release(struct armory *armory, struct site *site, struct unit *unit, bool steady)
{
	g_ptr_array_remove_fast(site->live->holders, unit);
	site->live->steady -= steady;
	note_change(armory, site);
}

static bool begins_calls(const struct site *site)
{
	for (unsigned i = 0; i < site->role_count; i++)
		if (site->roles[i].kind != ROLE_RESUME && site->roles[i].kind != ROLE_RETURN)
			return true;
	return false;
}

static bool is_fine(const struct armory *armory, const struct site *site)
{
	return site->live->steady && armory->batch_sites == BATCH_SITES &&
	       armory->capture->options.max_overhead > 0;
}

/* The units of a window leave it one by one, so each has links of its own. */
static uint64_t owner_of(const struct site *site)
{
	const struct unit *unit = site->live->holders->len ? site->live->holders->pdata[0] : NULL;

	return unit && !site->live->steady && unit->live->state != UNIT_OFF ? unit->id : 0;
}

/* Sites of one class can share a link, and tend to be disarmed together. */
static uint64_t class_of(const struct armory *armory, const struct site *site)
{
	bool begins = is_fine(armory, site) || begins_calls(site);
	bool stays = begins || (site->roles[0].kind == ROLE_RESUME && !site->stepped);

	return owner_of(site) << 32 | (uint64_t)site->module->id << 4 |
	       (site->fetches != NULL) << 3 | (site->live->steady > 0) << 2 | begins << 1 | stays;
}

static guint fine_limit(const struct capture *capture)
{
	size_t sites = (size_t)capture->plan.sites->len * g_hash_table_size(capture->processes);

	return (guint)CLAMP(sites / FINE_LINKS, FINE_BATCH_SITES, BATCH_SITES);
}

/* Each probe briefly blocks every fork on the host; this lets them through. */
static void pace(struct armory *armory, guint sites)
{
	armory->unpaced += sites;
	if (armory->unpaced < EXIT_BATCH_SITES / 2)
		return;
	armory->unpaced = 0;
	engine_drain(armory->capture);
}

struct ranked_site {
	uint64_t class, address;
	struct site *site;
};

static int compare_sites(const void *left, const void *right)
{
	const struct ranked_site *a = left, *b = right;

	if (a->class == b->class)
		return (a->address > b->address) - (a->address < b->address);
	return a->class > b->class ? 1 : -1;
}

/* A site that the kernel refuses is taken out, so that it does not stop the others. */
static void link_batch(struct armory *armory, struct batch *batch, struct process *process)
{
	struct capture *capture = armory->capture;

	if (links_open(capture, process, batch->sites, batch->links))
		return;
	for (guint i = batch->sites->len; i-- > 0;) {
		struct site *site = batch->sites->pdata[i];

		if (!site->refused)
			continue;
		g_ptr_array_remove_index(batch->sites, i);
		site->live->batch = NULL;
		note_change(armory, site);
	}
	links_open(capture, process, batch->sites, batch->links);
}

static void add_batch(struct armory *armory, const struct ranked_site *sites, guint count)
{
	struct capture *capture = armory->capture;
	struct batch *batch = g_new0(struct batch, 1);
	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);

	batch->module = sites[0].site->module;
	batch->fine = is_fine(armory, sites[0].site);
	batch->sites = g_ptr_array_sized_new(count);
	batch->links = g_array_new(FALSE, FALSE, sizeof(struct link));
	for (guint i = 0; i < count; i++) {
		g_ptr_array_add(batch->sites, sites[i].site);
		sites[i].site->live->batch = batch;
	}
	g_ptr_array_add(armory->batches, batch);
	for (const GList *item = processes; item; item = item->next)
		if (image_of(item->data, batch->module))
			link_batch(armory, batch, item->data);
	uint64_t now = engine_now(capture);

	for (guint i = 0; i < count; i++)
		if (sites[i].site->live->batch)
			sites[i].site->live->armed_at = MIN(sites[i].site->live->armed_at, now);
}

/* Exits move while tracing, and each move relinks their batch, so those batches are smaller. */
static guint batch_limit(const struct armory *armory, const struct ranked_site *first)
{
	if (is_fine(armory, first->site))
		return fine_limit(armory->capture);
	return armory->batch_sites == BATCH_SITES && !(first->class & 1) ? EXIT_BATCH_SITES
									 : armory->batch_sites;
}

static void add_batches(struct armory *armory, const GPtrArray *sites)
{
	g_autofree struct ranked_site *all = g_new(struct ranked_site, sites->len + 1);

	for (guint i = 0; i < sites->len; i++) {
		struct site *site = sites->pdata[i];

		all[i] = (struct ranked_site){ class_of(armory, site), site->address, site };
	}
	qsort(all, sites->len, sizeof(*all), compare_sites);
	for (guint first = 0, end; first < sites->len && !engine_stopped(armory->capture);
	     first = end) {
		guint limit = batch_limit(armory, &all[first]);

		for (end = first + 1; end < sites->len && end - first < limit; end++)
			if (all[end].class != all[first].class)
				break;
		add_batch(armory, all + first, end - first);
		if (end < sites->len)
			pace(armory, end - first);
	}
}

/* Under a budget nothing may stay, since only what is held can be blamed and paused. */
static bool may_stay(const struct armory *armory, const struct site *site)
{
	return armory->capture->options.max_overhead == 0 && !site->refused &&
	       site->live->batch->sites->len >= SMALL_BATCH &&
	       site->live->hits * site->price_ns < SPARE_NS;
}

void armory_review(struct armory *armory, struct site *site)
{
	if (site->live->batch && !site->live->holders->len)
		note_change(armory, site);
}

/* Appends the newly wanted sites, and marks the batches with an unwanted one. Counts both. */
static size_t take_changes(struct armory *armory, GPtrArray *wanted)
{
	size_t removed = 0;

	while (armory->changed->len) {
		struct site *site =
			g_ptr_array_steal_index(armory->changed, armory->changed->len - 1);
		struct site_live *live = site->live;

		live->changed = false;
		if (site->refused && live->holders->len) {
			live->armed_at = NEVER;
			units_site_refused(armory->capture, site);
		}
		if (live->holders->len && !site->refused) {
			if (!live->batch)
				g_ptr_array_add(wanted, site);
			else if (is_fine(armory, site) && !live->batch->fine)
				live->batch->stale = true;
		} else if (live->batch && !may_stay(armory, site)) {
			live->batch->stale = true;
			live->batch = NULL;
			live->armed_at = NEVER;
			removed++;
		}
	}
	return removed + wanted->len;
}

static bool is_small(const struct armory *armory, const struct batch *batch)
{
	return batch->sites->len < (batch->fine ? fine_limit(armory->capture) / 2 : SMALL_BATCH);
}

static void merge_small_batches(struct armory *armory)
{
	guint small = 0, room = 2 * armory->capture->plan.modules->len;
	guint fine_room = FINE_LINKS / MAX(g_hash_table_size(armory->capture->processes), 1);

	for (guint i = 0; i < armory->batches->len; i++) {
		const struct batch *batch = armory->batches->pdata[i];

		small += is_small(armory, batch);
		if (batch->fine)
			room = MAX(room, fine_room);
	}
	if (small <= armory->max_small_batches || small - armory->max_small_batches <= room)
		return;
	for (guint i = 0; i < armory->batches->len; i++) {
		struct batch *batch = armory->batches->pdata[i];

		batch->stale |= is_small(armory, batch);
	}
}

/* Moves the stale batches to `stale`, and their sites that are still wanted to `kept`. */
static void take_stale(struct armory *armory, GPtrArray *stale, GPtrArray *kept)
{
	for (guint i = armory->batches->len; i-- > 0;) {
		struct batch *batch = armory->batches->pdata[i];

		if (!batch->stale)
			continue;
		g_ptr_array_add(stale, g_ptr_array_steal_index_fast(armory->batches, i));
		for (guint j = 0; j < batch->sites->len; j++)
			if (((struct site *)batch->sites->pdata[j])->live->batch == batch)
				g_ptr_array_add(kept, batch->sites->pdata[j]);
	}
}

size_t armory_commit(struct armory *armory)
{
	if (!armory->changed->len)
		return 0;
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	g_autoptr(GPtrArray) stale = g_ptr_array_new();
	size_t changed = take_changes(armory, wanted);

	merge_small_batches(armory);
	take_stale(armory, stale, kept);
	/* Without a budget batches are large, and new sites cannot wait for them. */
	if (armory->capture->options.max_overhead == 0)
		add_batches(armory, wanted);
	else
		g_ptr_array_extend(kept, wanted, NULL, NULL);
	add_batches(armory, kept);
	for (guint i = 0; i < stale->len; i++)
		free_batch(armory, stale->pdata[i]);
	return changed;
}

void armory_add_image(struct armory *armory, struct process *process, struct module *module)
{
	for (guint i = 0; i < armory->batches->len && !engine_stopped(armory->capture); i++) {
		struct batch *batch = armory->batches->pdata[i];

		if (batch->module != module)
			continue;
		link_batch(armory, batch, process);
		pace(armory, batch->sites->len);
	}
}

void armory_drop_process(struct armory *armory, const struct process *process)
{
	for (guint i = 0; i < armory->batches->len; i++)
		links_close(armory->capture, ((struct batch *)armory->batches->pdata[i])->links,
			    process);
}

/*
 * Closing any link on a site makes the kernel clear it in each process that has no link for it.
 * A link for our own process does that, and fires for nobody who is traced.
 */
void armory_clean(struct armory *armory)
{
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(struct link));
	const struct process self = { .pid = getpid() };

	for (guint i = 0; i < armory->batches->len; i++) {
		links_open(armory->capture, &self,
			   ((struct batch *)armory->batches->pdata[i])->sites, links);
		links_close(armory->capture, links, NULL);
	}
}
