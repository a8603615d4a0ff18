#include "capture/capture.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "binary/x86_64/specimens.h"
#include "capture/armory.h"
#include "capture/budget.h"
#include "capture/calibrate.h"
#include "capture/cascade.h"
#include "capture/clock.h"
#include "capture/demand.h"
#include "capture/images.h"
#include "capture/outlet.h"
#include "capture/running.h"
#include "capture/taps.h"
#include "capture/targets.h"
#include "capture/threads.h"
#include "capture/tiers.h"
#include "capture/units.h"
#include "capture/work.h"
#include "model/error.h"
#include "model/units.h"
#include "process/launch.h"

/* Waking us costs the target an interrupt, so while hits keep coming we poll instead. */
#define SLOW_POLL_NS (10 * NS_PER_MS)
#define FAST_POLL_NS NS_PER_MS
#define URGENT_POLL_NS (NS_PER_MS / 4)
#define BUSY_NS (100 * NS_PER_MS)
#define WARM_UP_NS (1000 * NS_PER_MS)
#define WARM_FOR_NS (3 * NS_PER_S)
#define WARM_EVERY_NS (2 * NS_PER_MS)
/* A late reaction costs the target more than our being ahead of it does. */
#define PRIORITY (-10)

static void note_skip(void *data, const struct module *module, const char *name, const char *reason)
{
	tap_skip(data, name, binary_name(module->binary), reason);
}

/* A kernel that refuses the long nop takes some 40 ms to say so. */
static bool has_fast_markers(void *data)
{
	struct capture *capture = data;

	if (!capture->tried_markers)
		capture->fast_markers = self_ping(&capture->self, capture->programs,
						  specimen_marker, capture->closer);
	capture->tried_markers = true;
	return capture->fast_markers;
}

static bool has_any(char *const *list)
{
	return list && *list;
}

static bool create_selections(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;

	if (has_any(options->never_sampled) &&
	    !(capture->never_sampled = selection_create(options->never_sampled, NULL, error)))
		return false;
	if (has_any(options->scope) &&
	    !(capture->scope = selection_create(options->scope, NULL, error)))
		return false;
	if ((options->taps || options->guide) && !has_any(options->include) &&
	    !options->executable_functions)
		return true;
	capture->selection = selection_create(options->include, options->exclude, error);
	return capture->selection != NULL;
}

static struct capture *create(const struct capture_options *options)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->options = *options;
	capture->epoll = epoll_create1(EPOLL_CLOEXEC);
	capture->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	capture->old_priority = getpriority(PRIO_PROCESS, 0);
	capture->clock_offset = clock_namespace_offset();
	capture->position = engine_now(capture);
	capture->polls_fast = options->max_overhead > 0;
	capture->closer = closer_create();
	capture->self.file = -1;
	capture->budget = budget_create();
	capture->targets = targets_create();
	capture->work = work_create();
	capture->cascade = cascade_create();
	capture->files = images_create_files();
	capture->routes = tiers_create_routes();
	capture->processes = g_hash_table_new(NULL, NULL);
	capture->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	capture->free_thread_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	capture->active = g_ptr_array_new();
	capture->blamed = g_ptr_array_new();
	capture->to_review = g_ptr_array_new();
	capture->switching = g_ptr_array_new();
	capture->lingering = g_ptr_array_new();
	capture->demanded = g_ptr_array_new();
	outlet_init(&capture->outlet);
	plan_init(&capture->plan, &(struct plan_options){ .exact_sites = options->exact_sites,
							  .fast_markers = has_fast_markers,
							  .skip = note_skip,
							  .data = capture });
	return capture;
}

static bool watch_fd(struct capture *capture, int fd, uint32_t events, GError **error)
{
	return !epoll_ctl(capture->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = events }) ||
	       fail(error, ERROR_SYSTEM, "cannot wait for events: %s", g_strerror(errno));
}

static bool open_kernel(struct capture *capture, GArray *own_links, GError **error)
{
	const struct capture_options *options = &capture->options;

	setpriority(PRIO_PROCESS, 0, MIN(PRIORITY, capture->old_priority));
	capture->programs =
		programs_load(&(struct programs_options){ .ring_size = options->buffer_size,
							  .cpu_time = options->cpu_time },
			      error);
	if (!capture->programs)
		return false;
	capture->armory = armory_create(capture);
	const struct rings *rings = programs_rings(capture->programs);

	for (unsigned i = 0; i < rings->count; i++)
		if (!watch_fd(capture, rings->ring[i].fd, EPOLLIN | EPOLLET, error))
			return false;
	return watch_fd(capture, capture->timer, EPOLLIN, error) &&
	       (!options->launch ||
		watch_fd(capture, launch_fd(options->launch), EPOLLIN, error)) &&
	       calibrate(capture->programs, &capture->plan.options, own_links, error) &&
	       programs_watch_processes(capture->programs, error);
}

static bool check_matches(struct capture *capture, GError **error)
{
	const struct tap_client *taps = capture->options.taps;
	const struct module *executable = capture->executable;
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();
	g_autofree char *list_target = capture->options.launch && executable
					       ? g_strdup(binary_name(executable->binary))
					       : g_strdup_printf("-p %d", capture->first_pid);

	for (guint i = 0; i < capture->plan.modules->len; i++)
		g_ptr_array_add(binaries,
				((struct module *)capture->plan.modules->pdata[i])->binary);
	/* Beside taps that found something, the executable's functions are only a default. */
	if (capture->selection &&
	    (has_any(capture->options.include) ||
	     !(g_hash_table_size(capture->plan.tap_groups) || capture->options.guide)) &&
	    !selection_check(capture->selection, binaries, capture->target_name, list_target,
			     error))
		return false;
	return !taps || taps->check(taps->data, binaries, capture->target_name, error);
}

static void set_timer(struct capture *capture, uint64_t due)
{
	const struct rings *rings = programs_rings(capture->programs);
	uint64_t now = engine_now(capture);
	bool busy = now < capture->last_hit_at + BUSY_NS || capture->lingering->len;
	uint64_t wait = busy && capture->polls_fast ? FAST_POLL_NS : SLOW_POLL_NS;
	uint32_t wake_bytes = (uint32_t)rings->size / 4;

	if (now < capture->last_blind_at + SLOW_POLL_NS || capture->switching->len)
		wait = URGENT_POLL_NS;
	if (!busy && capture->polls_fast)
		wake_bytes = 1;
	programs_set_wake_bytes(capture->programs, wake_bytes);
	wait = due > now ? MIN(wait, due - now) : 1;
	timerfd_settime(capture->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = (long)wait },
			NULL);
}

/*
 * After a pause, the kernel may wait 10 ms before it plants a probe, and calls from a new caller go
 * unmeasured meanwhile. So while such callers keep appearing, this plants one on our own code.
 */
static void keep_warm(struct capture *capture)
{
	if (capture->options.max_overhead > 0 || !programs_have_links(capture->programs) ||
	    !capture->last_blind_at || capture->position > capture->last_blind_at + WARM_FOR_NS ||
	    capture->last_hit_at < capture->warmed_at ||
	    capture->position < capture->warmed_at + WARM_EVERY_NS)
		return;
	capture->warmed_at = capture->position;
	self_ping(&capture->self, capture->programs, specimen_emulated, capture->closer);
}

static void step(struct capture *capture)
{
	struct epoll_event ready[64];
	int count = epoll_wait(capture->epoll, ready, G_N_ELEMENTS(ready), 0);

	for (int i = 0; i < count; i++)
		if (ready[i].data.ptr)
			((struct process *)ready[i].data.ptr)->ended = true;
	engine_drain(capture);
	tiers_review(capture);
	uint64_t due = budget_step(capture);

	units_step(capture);
	demand_step(capture);
	engine_settle(capture);
	keep_warm(capture);
	targets_step(capture);
	outlet_step(capture);
	set_timer(capture, due);
}

/* The trials of a wide selection run before time zero, as far as a moment allows. */
static void warm_up(struct capture *capture)
{
	uint64_t until = engine_now(capture) + WARM_UP_NS;

	while (budget_waiting(capture->budget) && capture->position < until &&
	       !capture_target_ended(capture) && !engine_stopped(capture)) {
		step(capture);
		poll(&(struct pollfd){ .fd = capture->epoll, .events = POLLIN }, 1, -1);
	}
}

static bool take_error(struct capture *capture, GError **error)
{
	if (!capture->error)
		return true;
	g_propagate_error(error, g_error_copy(capture->error));
	return false;
}

static bool start(struct capture *capture, GArray *own_links, GError **error)
{
	if (!create_selections(capture, error) || !open_kernel(capture, own_links, error))
		return false;
	if (!targets_start(capture, error) || !take_error(capture, error) ||
	    (!capture->options.launch && !check_matches(capture, error)))
		return false;
	capture->may_arm = true;
	images_arm(capture);
	targets_step(capture);
	warm_up(capture);
	if (engine_stopped(capture))
		return take_error(capture, error);
	running_find(capture);
	engine_catch_up(capture);
	outlet_start(capture);
	running_deliver(capture);
	set_timer(capture, 0);
	return true;
}

struct capture *capture_start(const struct capture_options *options, GError **error)
{
	struct capture *capture = create(options);
	g_autoptr(GArray) own_links = g_array_new(FALSE, FALSE, sizeof(int));
	bool started = start(capture, own_links, error);

	for (guint i = 0; i < own_links->len; i++)
		closer_add(capture->closer, g_array_index(own_links, int, i));
	if (started)
		return capture;
	capture_destroy(capture);
	return NULL;
}

int capture_fd(const struct capture *capture)
{
	return capture->epoll;
}

bool capture_step(struct capture *capture, GError **error)
{
	if (!capture->error && !capture->finished)
		step(capture);
	return take_error(capture, error);
}

bool capture_target_ended(const struct capture *capture)
{
	if (capture->options.launch)
		return launch_ended(capture->options.launch, NULL);
	return !capture->options.cgroup && !g_hash_table_size(capture->processes);
}

const struct progress *capture_progress(const struct capture *capture)
{
	return &capture->outlet.progress;
}

const char *capture_target_name(const struct capture *capture)
{
	return capture->target_name;
}

size_t capture_function_count(const struct capture *capture)
{
	return capture->functions;
}

void capture_stop(struct capture *capture)
{
	g_autoptr(GError) unmatched = NULL;

	if (capture->finished)
		return;
	uint64_t end = engine_now(capture);

	capture->outlet.progress.lost =
		programs_lost(capture->programs) - capture->outlet.lost_before;
	armory_disarm(capture->armory);
	engine_drain_to(capture, end);
	threads_finish(capture);
	targets_finish(capture);
	capture->finished = true;
	if (budget_unwatched(capture->budget))
		outlet_advise(capture, "The run ended before %zu of the functions had their turn.",
			      budget_unwatched(capture->budget));
	if (capture->options.launch && !check_matches(capture, &unmatched))
		engine_warn(capture, "%s", unmatched->message);
}

void capture_finish(struct capture *capture)
{
	if (capture->outlet.progress.final)
		return;
	capture_stop(capture);
	outlet_finish(capture);
	closer_wait(capture->closer);
	setpriority(PRIO_PROCESS, 0, capture->old_priority);
}

void capture_destroy(struct capture *capture)
{
	capture->finished = true;
	targets_destroy(capture);
	g_clear_pointer(&capture->armory, armory_destroy);
	closer_destroy(capture->closer);
	self_close(&capture->self);
	g_clear_pointer(&capture->programs, programs_destroy);
	units_free(capture);
	plan_deinit(&capture->plan);
	outlet_deinit(&capture->outlet);
	budget_destroy(capture->budget);
	work_destroy(capture->work);
	cascade_destroy(capture->cascade);
	g_clear_pointer(&capture->selection, selection_destroy);
	g_clear_pointer(&capture->never_sampled, selection_destroy);
	g_clear_pointer(&capture->scope, selection_destroy);
	g_hash_table_unref(capture->files);
	g_hash_table_unref(capture->routes);
	g_hash_table_unref(capture->processes);
	g_hash_table_unref(capture->threads);
	g_array_unref(capture->free_thread_ids);
	g_ptr_array_unref(capture->active);
	g_ptr_array_unref(capture->blamed);
	g_ptr_array_unref(capture->to_review);
	g_ptr_array_unref(capture->switching);
	g_ptr_array_unref(capture->lingering);
	g_ptr_array_unref(capture->demanded);
	close(capture->epoll);
	close(capture->timer);
	setpriority(PRIO_PROCESS, 0, capture->old_priority);
	g_clear_error(&capture->error);
	g_free(capture->target_name);
	g_free(capture);
}
