#include "analysis/shortlist.h"

static void kept_call_clear(void *data)
{
	struct kept_call *kept = data;

	g_free(kept->thread_name);
	region_deinit(&kept->region);
	profile_destroy(kept->inside);
}

void shortlist_init(struct shortlist *list, size_t size)
{
	*list = (struct shortlist){ .calls = g_array_new(FALSE, FALSE, sizeof(struct kept_call)),
				    .size = size };
	g_array_set_clear_func(list->calls, kept_call_clear);
}

/* An unmeasured call has no length to go by. */
static uint64_t length_of(const struct call *call)
{
	return call->ending == ENDED_UNMEASURED ? 0 : call->end_ns - call->begin_ns;
}

void shortlist_offer(struct shortlist *list, const struct call *call)
{
	list->offered++;
	if (length_of(call) < list->least_ns)
		return;
	struct kept_call kept = { .call = *call,
				  .pid = call->thread->pid,
				  .tid = call->thread->tid,
				  .thread_name = g_strdup(call->thread->name) };

	kept.call.thread = NULL;
	kept.call.region = NULL;
	kept.call.frame = kept.call.builder = NULL;
	region_copy(&kept.region, call->region);
	g_array_append_val(list->calls, kept);
	if (list->calls->len >= 2 * list->size)
		shortlist_settle(list);
}

static int compare_lengths(const void *left, const void *right)
{
	uint64_t a = length_of(&((const struct kept_call *)left)->call);
	uint64_t b = length_of(&((const struct kept_call *)right)->call);

	return (a < b) - (a > b);
}

void shortlist_settle(struct shortlist *list)
{
	g_array_sort(list->calls, compare_lengths);
	if (list->calls->len <= list->size)
		return;
	g_array_set_size(list->calls, list->size);
	list->least_ns = length_of(&kept_call_at(list, list->size - 1)->call) + 1;
}

static int compare_places(const void *left, const void *right)
{
	const struct call *a = &((const struct kept_call *)left)->call;
	const struct call *b = &((const struct kept_call *)right)->call;

	if (a->stack_id != b->stack_id)
		return a->stack_id < b->stack_id ? -1 : 1;
	return (a->depth > b->depth) - (a->depth < b->depth);
}

void shortlist_sort_by_stack(struct shortlist *list)
{
	g_array_sort(list->calls, compare_places);
}

void shortlist_deinit(struct shortlist *list)
{
	g_clear_pointer(&list->calls, g_array_unref);
}
