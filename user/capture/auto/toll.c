#include "capture/auto/toll.h"

#include "capture/threads.h"

/* A timer's interrupt and the copy of a stack, in stepped probe hits. */
#define SAMPLE_PRICE 2

struct toll {
	GHashTable
		*switching_ns; /* by tid: what following its switches had cost at its last sample */
};

struct toll *toll_create(void)
{
	return g_memdup2(&(struct toll){ g_hash_table_new(NULL, NULL) }, sizeof(struct toll));
}

void toll_destroy(struct toll *toll)
{
	g_hash_table_unref(toll->switching_ns);
	g_free(toll);
}

static gboolean has_ended(void *tid, void *ns G_GNUC_UNUSED, void *threads)
{
	return !g_hash_table_contains(threads, tid);
}

/* The timer is stopped and started at each switch, which costs as much as following that does. */
void toll_charge(struct toll *toll, struct capture *capture, const struct snapshot *sample)
{
	void *tid = GINT_TO_POINTER(sample->tid);
	struct thread *thread = g_hash_table_lookup(capture->threads, tid);

	if (!thread || sample->monotonic_ns < capture->outlet.zero)
		return;

	uint64_t now_ns = thread->schedule.cost_ns;
	uint64_t before_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(toll->switching_ns, tid));
	uint64_t cost_ns = (uint64_t)SAMPLE_PRICE * capture->plan.options.prices.stepped_ns +
			   now_ns - MIN(now_ns, before_ns);

	g_hash_table_insert(toll->switching_ns, tid, GSIZE_TO_POINTER(now_ns));
	if (g_hash_table_size(toll->switching_ns) > 2 * g_hash_table_size(capture->threads))
		g_hash_table_foreach_remove(toll->switching_ns, has_ended, capture->threads);
	thread_charge(capture, thread, cost_ns, true);
}
