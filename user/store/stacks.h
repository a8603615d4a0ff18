/* The inside of an outline, shared by outline.c and fibers.c. */
#pragma once

#include "store/trail.h"

#define MAX_FOLLOWED_STACKS 131072
#define ANY_STACK UINT64_MAX

struct stack {
	struct trail trail;
	uint64_t name; /* a goroutine's, a lent one, or 0 */
	int32_t pid;
	uint32_t users; /* threads that have it, and one while it is parked */
	bool goroutine, touched;
	struct kept visit; /* of a goroutine: the last event of a thread that left it to others */
	uint64_t left_at;  /* of a parked one */
	uint32_t lender;   /* the thread that named it, which has it unless it is parked */
	bool parked;
};

struct process {
	int32_t pid;
	uint32_t threads;
	GTree *parked; /* NULL once its fibers are not followed */
};

struct runner {
	struct stack *stack, *own; /* NULL if there is no such thread */
	uint64_t time_ns, order;   /* of its last event but EVENT_CPU; `order` is 0 before one */
	uint64_t state_ns;	   /* of its last EVENT_CPU */
	uint8_t state;
	bool state_changed;
	struct process *process;
	uint64_t told; /* the stack that it runs in the outline */
};

struct outline {
	struct runner *runners; /* by thread id */
	uint32_t runner_count;
	uint64_t order, next_name;
	size_t events; /* in the chunk */
	GArray *kept;  /* the events that belong to no one stack */
	GPtrArray *touched, *lent;
	GHashTable *goroutines, *processes;
	bool forgetful; /* a goroutine that is not in the table may have open calls */
};

static inline struct stack *stack_create(void)
{
	struct stack *stack = g_new0(struct stack, 1);

	stack->trail.floor = NO_FLOOR;
	return stack;
}

/* The end of the chunk collects its events, and frees it if nothing has it. */
static inline void touch(struct outline *outline, struct stack *stack)
{
	if (!stack->touched)
		g_ptr_array_add(outline->touched, stack);
	stack->touched = true;
}

static inline void release(struct outline *outline, struct stack *stack)
{
	touch(outline, stack);
	stack->users--;
}

static inline void keep(struct outline *outline, struct event event, uint64_t stack)
{
	struct kept kept = { .event = event, .order = ++outline->order, .stack = stack };

	g_array_append_val(outline->kept, kept);
}

static inline struct event event_of(const struct outline *outline, uint32_t thread,
				    enum event_kind kind)
{
	return (struct event){ .kind = kind,
			       .time_ns = outline->runners[thread].time_ns,
			       .thread = thread,
			       .region = NO_REGION };
}

/* Stands for the last event of a thread, which made it the one that runs its stack. */
static inline struct kept last_visit(const struct outline *outline, uint32_t thread)
{
	const struct runner *runner = &outline->runners[thread];

	return (struct kept){ .event = event_of(outline, thread, EVENT_STACK),
			      .order = runner->order,
			      .stack = runner->stack->goroutine ? runner->stack->name : 0 };
}

/* fibers.c */
GTree *fibers_create(void);
void fibers_switch(struct outline *outline, const struct event *event);
/* Ends every loan of a name. */
void fibers_restore(struct outline *outline);
/* Does that too, and forgets the process's parked stacks. */
void fibers_drop(struct outline *outline, struct process *process);
