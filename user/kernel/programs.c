#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/stat.h>

#include "kernel/features.h"
#include "model/error.h"
#include "trace.skel.h"

/* PROC_PID_INIT_INO */
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU

struct programs {
	/* The maps, the tracepoints, and the plain probe for this kernel's way of attaching. */
	struct trace_bpf *bpf;
	/* The other probes, by [fetches][perf], loaded on first use: each takes milliseconds. */
	struct trace_bpf *variants[2][2];
	struct rings rings;
	bool links;
	bool cpu_time;
};

static bool in_nested_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE;
}

static struct bpf_program *probe_of(const struct trace_bpf *bpf, bool fetches)
{
	return fetches ? bpf->progs.spent_fetch : bpf->progs.spent_hit;
}

/* A probe is tied at load to one way of attaching. */
static struct trace_bpf *open_variant(const struct programs *programs, bool fetches, bool perf)
{
	struct trace_bpf *bpf = trace_bpf__open();

	if (!bpf)
		return NULL;
	bpf->rodata->ring_mask = programs->rings.count - 1;
	bpf->rodata->nested_namespace = in_nested_namespace();
	bpf->rodata->cpu_time = programs->cpu_time;
	bpf_program__set_autoload(bpf->progs.spent_switch, programs->cpu_time);
	bpf_program__set_autoload(bpf->progs.spent_wakeup, programs->cpu_time);
	bpf_program__set_autoload(bpf->progs.spent_locate, bpf->rodata->nested_namespace);
	bpf_program__set_autoload(probe_of(bpf, !fetches), false);
	if (!perf)
		bpf_program__set_expected_attach_type(probe_of(bpf, fetches), LINK_ATTACH_TYPE);
	return bpf;
}

static struct trace_bpf *load_variant(const struct programs *programs, bool fetches, bool perf)
{
	struct trace_bpf *bpf = open_variant(programs, fetches, perf);
	struct bpf_program *program;
	struct bpf_map *map;

	if (!bpf)
		return NULL;
	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, program == probe_of(bpf, fetches));
	bpf_object__for_each_map(map, bpf->obj)
		if (map != bpf->maps.rodata)
			bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(programs->bpf->obj,
									       bpf_map__name(map)));
	if (!trace_bpf__load(bpf))
		return bpf;
	trace_bpf__destroy(bpf);
	return NULL;
}

/* The descriptor of a probe's program, or -1. */
static int probe_fd(struct programs *programs, bool fetches, bool perf)
{
	struct trace_bpf **variant = &programs->variants[fetches][perf];

	if (!fetches && perf != programs->links)
		return bpf_program__fd(programs->bpf->progs.spent_hit);
	if (!*variant)
		*variant = load_variant(programs, fetches, perf);
	return *variant ? bpf_program__fd(probe_of(*variant, fetches)) : -1;
}

/* One batch, since each update of a map of maps waits for a grace period. */
static bool install_rings(struct programs *programs)
{
	uint32_t keys[MAX_RINGS], count = programs->rings.count;
	int fds[MAX_RINGS];

	for (uint32_t i = 0; i < count; i++) {
		keys[i] = i;
		fds[i] = programs->rings.ring[i].fd;
	}
	return !bpf_map_update_batch(bpf_map__fd(programs->bpf->maps.rings), keys, fds, &count,
				     NULL);
}

static bool locate_namespace(struct programs *programs)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return !programs->bpf->rodata->nested_namespace ||
	       !bpf_prog_test_run_opts(bpf_program__fd(programs->bpf->progs.spent_locate),
				       &options);
}

G_GNUC_PRINTF(2, 0)
static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	if (level == LIBBPF_WARN)
		g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, arguments);
	return 0;
}

void programs_route_log(void)
{
	libbpf_set_print(log_libbpf);
}

struct programs *programs_load(const struct programs_options *options, GError **error)
{
	programs_route_log();
	if (!features_require(error))
		return NULL;
	struct programs *programs = g_new0(struct programs, 1);

	programs->links = features_have_links();
	programs->cpu_time = options->cpu_time;
	if (!rings_init(&programs->rings, options->ring_size, error)) {
		programs_destroy(programs);
		return NULL;
	}
	programs->bpf = open_variant(programs, false, !programs->links);
	if (!programs->bpf || trace_bpf__load(programs->bpf) || !install_rings(programs) ||
	    !locate_namespace(programs)) {
		g_set_error(error, SPENT_ERROR, ERROR_SYSTEM,
			    "cannot load the BPF programs: %s\n"
			    "  G_MESSAGES_DEBUG=libbpf shows the kernel's reasons",
			    g_strerror(errno));
		programs_destroy(programs);
		return NULL;
	}
	programs_set_wake_bytes(programs, UINT32_MAX);
	return programs;
}

void programs_destroy(struct programs *programs)
{
	for (int i = 0; i < 4; i++)
		trace_bpf__destroy(programs->variants[i / 2][i % 2]);
	trace_bpf__destroy(programs->bpf);
	rings_deinit(&programs->rings);
	g_free(programs);
}

struct rings *programs_rings(struct programs *programs)
{
	return &programs->rings;
}

bool programs_have_links(const struct programs *programs)
{
	return programs->links;
}

bool programs_watch_processes(struct programs *programs, GError **error)
{
	/* This attaches the tracepoints alone: the uprobe programs name no place. */
	if (trace_bpf__attach(programs->bpf))
		return fail(error, ERROR_SYSTEM, "cannot attach to the scheduler's tracepoints: %s",
			    g_strerror(errno));
	return true;
}

void programs_stop_cpu_time(struct programs *programs)
{
	g_clear_pointer(&programs->bpf->links.spent_switch, bpf_link__destroy);
	g_clear_pointer(&programs->bpf->links.spent_wakeup, bpf_link__destroy);
}

bool programs_set_process(struct programs *programs, pid_t pid, uint32_t flags)
{
	int map = bpf_map__fd(programs->bpf->maps.processes);

	return flags ? !bpf_map_update_elem(map, &pid, &flags, BPF_ANY)
		     : !bpf_map_delete_elem(map, &pid);
}

void programs_set_fetch_list(struct programs *programs, uint32_t id, const struct fetch_list *list)
{
	bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.fetch_lists), &id, list, BPF_ANY);
}

void programs_mute_window(struct programs *programs, uint32_t site, bool muted)
{
	programs->bpf->bss->muted_windows[site] = muted;
}

void programs_set_wake_bytes(struct programs *programs, uint32_t bytes)
{
	programs->bpf->bss->wake_bytes = bytes;
}

uint64_t programs_lost(const struct programs *programs)
{
	return __atomic_load_n(&programs->bpf->bss->lost_records, __ATOMIC_RELAXED);
}

uint32_t programs_losses_of(const struct programs *programs, uint32_t tid)
{
	return __atomic_load_n(&programs->bpf->bss->losses[tid % LOSS_SLOTS], __ATOMIC_RELAXED);
}

int programs_attach(struct programs *programs, const struct attachment *attachment)
{
	int program = probe_fd(programs, attachment->fetches, attachment->perf_tid);
	char path[32];

	if (program < 0) {
		errno = ENOPKG;
		return -1;
	}
	/* Probes belong to an inode, and only the descriptor is sure to name the one we read. */
	g_snprintf(path, sizeof(path), "/proc/self/fd/%d", attachment->file);
	if (attachment->perf_tid)
		return link_create_perf(program, path, attachment->perf_tid, &attachment->sites);
	return link_create(program, path, attachment->pid, &attachment->sites);
}
