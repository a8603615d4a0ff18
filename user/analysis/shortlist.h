/* The longest of the calls that it is offered, in memory that does not grow with their number. */
#pragma once

#include "analysis/builder.h"

/* A call that outlives its builder. It owns its members. */
struct kept_call {
	struct call call; /* its `thread` and `region` are NULL */
	int32_t pid, tid;
	char *thread_name;
	struct region region;
	struct profile *inside; /* of this call alone, if its owner has added that */
};

struct shortlist {
	GArray *calls; /* struct kept_call */
	size_t size;
	uint64_t least_ns; /* a shorter call cannot make it */
	uint64_t offered;
};

void shortlist_init(struct shortlist *list, size_t size);
void shortlist_offer(struct shortlist *list, const struct call *call);
/* Leaves the `size` longest, the longest first. */
void shortlist_settle(struct shortlist *list);
/* Orders the calls as stacks: by thread, the outermost first. */
void shortlist_sort_by_stack(struct shortlist *list);
void shortlist_deinit(struct shortlist *list);

static inline struct kept_call *kept_call_at(const struct shortlist *list, size_t index)
{
	return &g_array_index(list->calls, struct kept_call, index);
}
