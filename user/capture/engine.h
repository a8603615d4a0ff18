/*
 * The state of a live run, shared by the files of capture/ and by nobody else.
 *
 * Each step drains the rings up to `position`, and then changes the plan. Decoding reads only the
 * current state, never a history, so a change counts from `position`. One that needs new probes
 * is therefore made in two stages: hold the sites; then, once they are armed and the drain has
 * passed that moment, switch. Times are the kernel's monotonic clock.
 */
#pragma once

#include "capture/capture.h"
#include "capture/pacing.h"
#include "capture/self.h"
#include "kernel/programs.h"
#include "plan/plan.h"

#define NEVER UINT64_MAX
#define EVENT_BATCH 512
#define THREAD_CACHE 256
/* A selection of up to this many functions is armed at once, also under a budget. */
#define NARROW_SELECTION 100

struct site_live {
	uint64_t hits;
	uint64_t review_at;  /* the hit at which it is next asked whether it is worth its price */
	uint64_t expected;   /* calls that were routed to it */
	uint64_t blame_ns;   /* what it cost threads that are short of budget */
	uint64_t window_ns;  /* what it cost in the current window */
	uint32_t steady;     /* how many of its holders are always on */
	uint16_t generation; /* of its newest link */
	uint16_t fetch_list; /* its id in the kernel, or 0 */
	uint64_t armed_at;   /* or NEVER */
	struct batch *batch; /* or NULL */
	GPtrArray *holders;  /* the units that need it armed */
	bool changed;	     /* the armory has yet to look at it */
	uint8_t reprieves;
};

enum unit_state {
	UNIT_OFF,
	UNIT_ARMING,
	UNIT_WATCHED,
	UNIT_LINGERING, /* new calls are not seen, but its exits stay for those that are open */
	UNIT_REFUSED,
};

enum exit_state {
	EXITS_OWN,
	EXITS_MOVING, /* both are held */
	EXITS_AT_CALLERS,
	EXITS_RETURNING, /* both are held */
	EXITS_PINNED,	 /* its own, for good */
};

struct unit_live {
	enum unit_state state;
	enum exit_state exits;
	uint32_t region; /* of a function, once it has been called; else NO_REGION */
	bool steady;	 /* always on, as opposed to sampled or on trial */
	bool held_steady;
	bool has_open_calls;
	bool unknown_callers;
	bool tried_demand, demanded; /* see demand.h */
	bool callers_read;	     /* its routes include the calls that its code shows */
	uint64_t calls, missed;
	uint32_t surprises;	   /* callers that were not armed when they first called */
	bool muted;		   /* its entries do not read their callers for now */
	uint64_t routed;	   /* the calls whose caller was read */
	uint64_t newest_caller_at; /* of those, the one that last came from a new place */
	GPtrArray *departures;	   /* its tail jumps, while its exits are on demand; else NULL */
	GPtrArray *held;	   /* sites */
	GPtrArray *routes;	   /* or NULL */
	GArray *regions;	   /* the ids of those that taps defined, or NULL */
	GArray *history; /* its PAUSE and WATCH events, for regions not yet defined; or NULL */
	uint32_t own_price_ns; /* of ending one call, before it moved */
	uint64_t paused_at;
	uint64_t observed_ns; /* in windows, since it was last always on */
	double load;	      /* probe time for each unit of the target's own time */
	double recent_cost_ns, recent_net_ns; /* what that is known from */
	double blame;
	struct pace pace;
	double paced_rate; /* its latest, or 0 */
};

/* A file as one process maps it. */
struct image {
	struct module *module;
	uint64_t bias;
	struct range code;    /* empty while it is not mapped */
	bool chosen;	      /* something in it is traced */
	bool was_mapped;      /* before the latest look */
	uint64_t blind_since; /* it has run without probes since then, or NEVER */
	uint64_t armed_at;    /* all its probes are in since then, or NEVER */
};

struct process {
	pid_t pid;
	int pidfd;
	uint64_t identity;
	char *name;
	GArray *images; /* struct image, by module id; `module` is NULL in the unused ones */
	GArray *mapped; /* the module ids in use */
	uint32_t last_found;
	uint64_t thread_exited_at;
	uint64_t stale_since; /* its mappings changed then, or NEVER */
	bool executed;	      /* and all its images are void */
	bool held;	      /* by our ptrace */
	bool needs_ptrace;
	bool thread_exited; /* the one that its probes hang on */
	pid_t stand_in;	    /* once its main thread has exited, the thread that has perf uprobes */
	bool jumps_switch;  /* it uses longjmp to change stacks */
	bool ended;
	unsigned loader_holds;
	unsigned loader_hits; /* since its mappings were read */
	int unexplained_hits; /* of those, the ones that no change in its mappings accounts for */
};

/* What the scheduler last said of a thread. */
struct thread_schedule {
	bool known;
	enum cpu_state state;
	uint64_t user_ns, system_ns, run_ns;
	uint64_t cost_ns;    /* of its records */
	uint64_t paid_until; /* when the budget will have covered them */
};

struct thread {
	struct process *process;
	uint32_t tid;
	uint32_t id; /* in events, or NO_THREAD until it has one */
	uint32_t losses;
	uint32_t last_site;
	uint16_t last_generation;
	bool pressed; /* short of budget */
	bool astray;  /* it has changed stacks in a way that we did not see */
	uint8_t repeat_count;
	uint64_t last_time;
	uint64_t owed_ns;		  /* probe cost that no event has carried yet */
	uint64_t step_ns, step_steady_ns; /* probe cost since the budget last looked */
	uint64_t goroutine;
	uint64_t last_sp;
	uint64_t leaving; /* where the long jump or switch in progress began */
	const struct site *repeats[4];
	uint64_t areas[4]; /* where it left other stacks, unexplained */
	uint64_t cost_ns;
	uint64_t blame_ns, blame_round;
	double credit_ns, steady_credit_ns;
	uint64_t credit_at;
	struct thread_schedule schedule;
	char name[TASK_NAME_BYTES + 1];
};

struct outlet {
	struct event events[EVENT_BATCH];
	size_t count;
	bool started;
	uint64_t zero;
	uint64_t lost_before;
	uint64_t greatest_cost_ns, greatest_schedule_ns;
	uint64_t progress_at, anchor_at;
	struct progress progress;
	GPtrArray *region_units; /* by region id */
	GArray *tap_regions;	 /* struct region, by id; blank for functions */
	GArray *early_notes;
	unsigned blind_notes;
	bool noted_astray;
};

struct capture {
	struct capture_options options;
	char *target_name;
	pid_t first_pid;
	GError *error; /* the first failure of a step */
	bool may_arm;  /* the selectors have been checked */
	bool finished;
	int epoll, timer;
	int old_priority;
	int64_t clock_offset; /* of our time namespace */
	uint64_t position;
	uint64_t last_hit_at, last_blind_at, warmed_at;
	uint64_t stray_ns; /* the cost of sites that nobody holds any more */
	bool logs_calls;   /* for the cascade */
	bool polls_fast;   /* some probe may have to be armed at short notice */
	bool tried_markers, fast_markers;

	struct programs *programs;
	struct closer *closer;
	struct self self;
	struct selection *selection, *never_sampled, *scope;
	struct plan plan;
	size_t functions;
	struct module *executable; /* of the first process */

	struct armory *armory;
	struct budget *budget;
	struct targets *targets;
	struct work *work;
	struct cascade *cascade;
	GHashTable *files;     /* see images.c */
	GHashTable *processes; /* by pid */
	GHashTable *threads;   /* by tid */
	struct thread *thread_cache[THREAD_CACHE];
	GArray *free_thread_ids;
	uint32_t thread_ids;
	GHashTable *routes;
	GHashTable *running; /* see running.c; NULL from time zero */

	GPtrArray *active;    /* threads that hit a probe since the budget last looked */
	GPtrArray *blamed;    /* sites with blame */
	GPtrArray *to_review; /* sites */
	GPtrArray *switching; /* units whose state changes once their sites are armed */
	GPtrArray *lingering; /* units */
	GPtrArray *demanded;  /* units */

	struct outlet outlet;
};

uint64_t engine_now(const struct capture *capture);
/* Decodes what the rings hold, and charges the budget. */
void engine_drain(struct capture *capture);
/* The same, but waits until every record from before `until`, or this call, has been seen. */
void engine_drain_to(struct capture *capture, uint64_t until);
void engine_catch_up(struct capture *capture);
/* Arms and disarms what has changed, and completes the changes that waited for it. */
void engine_settle(struct capture *capture);
/* Takes `error`. The run ends at the next step. */
void engine_fail(struct capture *capture, GError *error);
bool engine_stopped(struct capture *capture);
void engine_warn(struct capture *capture, const char *format, ...) G_GNUC_PRINTF(2, 3);
