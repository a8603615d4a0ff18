/*
 * The inside of the stack builder, shared by its files and by no others:
 *
 *	builder.c   the sink, and which stack each event goes to
 *	pairing.c   what an event does to one stack
 *	tree.c      call paths, and what seems to run inside blind calls
 *	tracks.c    the stacks that are no thread's own: fibers, goroutines, keyed spans
 *	tasks.c     threads, and the folding of ended ones
 *	observer.c  ended calls, for the observer
 *	snapshot.c  from all of this to a profile
 */
#pragma once

#include "analysis/builder.h"
#include "analysis/sampler.h"

enum {
	FRAME_BLIND = FRAME_FIRST_FREE_FLAG,
	FRAME_DIRECT = FRAME_BLIND << 1,
	FRAME_SPAN = FRAME_BLIND << 2,
	FRAME_FORGOTTEN = FRAME_BLIND << 3,
	FRAME_WITHIN = FRAME_BLIND << 4, /* a region that `is_within` chose */
	FRAME_CHAINED = FRAME_BLIND << 5,
	FRAME_NO_TAIL = FRAME_BLIND << 6,
	FRAME_IN_SCOPE = FRAME_BLIND << 7,	      /* see run.scoped */
	FRAME_STANDS_IN = FRAME_BLIND << 8,	      /* its node is a stand-in: see tree.c */
	FRAME_DOUBTED = FRAME_BLIND << 9,	      /* its node is, or is under, a stand-in */
	FRAME_INSIDE = FRAME_WITHIN | FRAME_IN_SCOPE, /* a call counts if it has both */
};

/* Calls that a filter leaves out are totalled in this tally and this path, which nobody reads. */
#define DISCARD 0

struct region_state {
	uint32_t inside; /* the bits of FRAME_INSIDE that it gives to the calls within it */
	bool timed, observed;
	uint32_t family; /* the id of the first region of its name */
	struct sampler sampler;
	uint64_t unmatched;
	struct region region;
};

struct path {
	uint32_t parent, region;
	uint64_t calls, wall_ns, cost_ns; /* exclusive */
	uint64_t unmeasured;
};

static inline void path_empty(struct path *path)
{
	*path = (struct path){ .parent = path->parent, .region = path->region };
}

/* Where ended calls are added. A snapshot closes open calls into a copy. */
struct ledger {
	struct tally *tallies;
	struct path *paths;
	bool observed;
};

enum track_kind {
	TRACK_OWN,
	TRACK_PARKED, /* `key` is where it was left */
	TRACK_NAMED,
	TRACK_KEYED,
};

/* A stack, and how its process finds it. */
struct track {
	struct stack stack;
	uint64_t id;
	enum track_kind kind;
	uint32_t family;
	uint64_t key;
	struct space *space;
	uint32_t users;		   /* threads that run it; with none it is in builder.idle */
	const struct task *runner; /* of a named one: the user that had its latest event, or NULL */
	GList link;
};

/* What the threads of one process share. */
struct space {
	int32_t pid;
	uint32_t threads;
	uint64_t ended_ns; /* when its last known thread did */
	GTree *tracks;
};

/* A thread, running or ended, or the sum of some ended ones. */
struct task {
	struct track *track, *own;
	struct id_map tallies; /* by region */
	uint64_t open_calls;   /* on any stack: while there are some, it cannot be folded */
	enum cpu_state state;
	bool wanted;
	struct space *space;
	struct thread_info info;
	uint64_t folded;
};

/* Of a track that is no thread's own. */
static inline enum cpu_state track_state(const struct track *track)
{
	if (track->runner)
		return track->runner->state;
	return track->kind == TRACK_KEYED ? CPU_RUNNING : CPU_BLOCKED;
}

struct builder {
	struct sink sink;
	struct builder_options options; /* with `to_ns` never 0 */
	uint64_t floor_ns;		/* the window's start, or the last reset */
	uint64_t latest_ns;
	struct ledger ledger;
	uint32_t tally_count, tally_capacity, path_count, path_capacity;
	GArray *free_tallies;
	struct id_map path_ids; /* by parent and region */
	GArray *branches;	/* by path; tree.c's */

	GPtrArray *regions, *tasks; /* by id; NULL where there is none */
	GHashTable *families;	    /* name to family, plus one */
	GHashTable *spaces, *folds; /* by pid */
	GQueue ended, idle;	    /* tasks and tracks, oldest first */
	size_t ended_rows, folded_rows;
	uint64_t track_ids;
	uint64_t withheld; /* tallies that tree.c holds back, or has dropped */
	GArray *lifted;	   /* frames that are off their stack for the moment */

	/* Holds the run, its anchors, notes, progress and limits, and no tables. */
	struct profile *facts;
};

static inline struct region_state *region_state(const struct builder *builder, uint32_t id)
{
	return id < builder->regions->len ? builder->regions->pdata[id] : NULL;
}

static inline bool is_observed(const struct builder *builder, const struct frame *frame)
{
	return !builder->options.is_observed || region_state(builder, frame->region)->observed;
}

static inline bool in_window(const struct builder *builder, uint64_t time_ns)
{
	return time_ns >= builder->options.from_ns && time_ns < builder->options.to_ns;
}

static inline uint64_t builder_now(const struct builder *builder)
{
	return MAX(builder->latest_ns, builder->facts->progress.time_ns);
}

/* Moves a stack's clock on to `time_ns`, having been in `state` since it last moved. */
static inline void advance_clock(const struct builder *builder, struct stack *stack,
				 uint64_t time_ns, enum cpu_state state)
{
	uint64_t wall_ns = CLAMP(time_ns, builder->floor_ns, builder->options.to_ns);
	uint64_t step = less(wall_ns, stack->clock.wall_ns);

	stack->clock.wall_ns += step;
	if (G_UNLIKELY(state != CPU_RUNNING))
		*(state == CPU_RUNNABLE ? &stack->clock.runnable_ns : &stack->clock.blocked_ns) +=
			step;
}

static inline void advance(const struct builder *builder, struct stack *stack, uint64_t time_ns,
			   enum cpu_state state)
{
	stack->now_ns = MAX(stack->now_ns, time_ns);
	advance_clock(builder, stack, stack->now_ns, state);
}

/* pairing.c. The stack's clock is at the event's time, and the event's region is defined. */
void pair_enter(struct builder *builder, struct task *task, const struct event *event);
void pair_exit(struct builder *builder, struct track *track, const struct event *event);
void pair_unwind(struct builder *builder, struct track *track, uint64_t position);
void pair_count(struct builder *builder, struct task *task, const struct event *event);
void pair_span_begin(struct builder *builder, struct task *task, struct track *track,
		     const struct event *event);
/* False if there is no such span. */
bool pair_span_end(struct builder *builder, struct track *track, uint32_t region);
void pair_forget(struct builder *builder, struct track *track, const struct event *event);
/* Ends all of its calls, as ENDED_OPEN or ENDED_UNMEASURED. */
void pair_close(struct builder *builder, const struct ledger *ledger, struct track *track,
		enum ending ending);

/* tree.c */
GArray *tree_create_branches(void);
uint32_t tree_add_path(struct builder *builder, uint32_t parent, uint32_t region);

/* The path of `region` under `parent` or, once the tree is full, `parent` itself. */
static inline uint32_t tree_visit(struct builder *builder, uint32_t parent, uint32_t region,
				  bool new_call)
{
	uint32_t path = id_map_get(&builder->path_ids, id_pair(parent, region));

	if (G_UNLIKELY(!path))
		path = tree_add_path(builder, parent, region);
	builder->ledger.paths[path].calls += new_call && path != parent;
	return path;
}

/* In place of tree_visit() and task_tally(), where `parent` may be in doubt. */
uint32_t tree_visit_doubted(struct builder *builder, uint32_t parent, uint32_t region,
			    bool new_call);
uint32_t tree_tally_under(struct builder *builder, uint32_t parent, struct task *task,
			  uint32_t region);
/* Gives a node to the top frame, which is blind or whose caller is FRAME_DOUBTED. */
void tree_place_doubted(struct builder *builder, struct stack *stack, uint32_t parent,
			bool new_call);
/* For a frame that stands in, with none above it: whether it was `alive` until now. */
void tree_settle(struct builder *builder, struct frame *frame, bool alive);
/* Rewrites a copy of the paths as if no open blind call were alive, and returns how many are left.
 */
uint32_t tree_fold(const struct builder *builder, struct path *paths);

/* observer.c. `frame` has just been popped. */
void observer_tell(const struct builder *builder, const struct track *track,
		   const struct frame *frame, enum ending ending, struct own_time exclusive);

/* tracks.c */
void tracks_join(struct builder *builder, struct task *task);
void tracks_leave(struct builder *builder, struct task *task, uint64_t time_ns);
void tracks_switch(struct builder *builder, struct task *task, const struct event *event);
void tracks_name(struct builder *builder, struct task *task, uint64_t name, uint64_t time_ns);
void tracks_move(struct builder *builder, struct task *task, const struct event *event);
void tracks_lose(struct builder *builder, struct task *task, uint64_t time_ns);
void tracks_keyed_begin(struct builder *builder, struct task *task, const struct event *event);
void tracks_keyed_end(struct builder *builder, struct task *task, const struct event *event);
void track_destroy(void *data);
void space_destroy(void *data);

/* `state` is what the track has been doing since its clock last moved, and until `until_ns`. */
typedef void track_fn(struct builder *builder, struct track *track, enum cpu_state state,
		      uint64_t until_ns, void *data);
/* Visits each track that has open calls. `until_ns` is UINT64_MAX if it can still run. */
void tracks_each(struct builder *builder, track_fn *visit, void *data);

/* tasks.c */
void task_define(struct builder *builder, uint32_t id, const struct thread_info *info);
void task_end(struct builder *builder, uint32_t id, uint64_t time_ns);
/* An empty tally that no task has. The ledger's array may move. */
uint32_t ledger_add_tally(struct builder *builder);
void ledger_release_tally(struct builder *builder, uint32_t tally);
uint32_t task_add_tally(struct builder *builder, struct task *task, uint32_t region);
/* Running, ended and folded ones. The caller frees the array. */
GPtrArray *tasks_list(const struct builder *builder);
void tasks_drop_ended(struct builder *builder);
void task_destroy(void *data);

/* The index of a tally. The ledger's array may move. */
static inline uint32_t task_tally(struct builder *builder, struct task *task, uint32_t region)
{
	uint32_t tally = id_map_get(&task->tallies, region);

	return G_LIKELY(tally) ? tally : task_add_tally(builder, task, region);
}
