#include "capture/linking.h"

#include <errno.h>

#include "model/error.h"

/* The kernel's own ENOTSUPP, which reaches user space. */
#define KERNEL_NOT_SUPPORTED 524

enum outcome {
	LINKED,
	REFUSED, /* because of some site */
	ABANDONED,
};

static uint64_t cookie_of(const struct site *site)
{
	bool hold = site->roles[site->role_count - 1].kind == ROLE_LOADER;

	return (union cookie){
		.site = site->id,
		.generation = ++site->live->generation,
		.fetch_list = site->live->fetch_list,
		.window_at = site->window_at / sizeof(uint64_t),
		.window = site->window,
		.hold = hold,
	}
		.value;
}

static int attach(struct capture *capture, const struct process *process, struct site **sites,
		  size_t count, pid_t perf_tid)
{
	struct binary *binary = sites[0]->module->binary;
	g_autofree uint64_t *offsets = g_new0(uint64_t, 3 * count);
	uint64_t *semaphores = offsets + count, *cookies = semaphores + count;
	const struct attachment attachment = {
		.file = binary_fd(binary),
		.pid = process->pid,
		.perf_tid = perf_tid,
		.fetches = sites[0]->fetches != NULL,
		.sites = { offsets, semaphores, cookies, count },
	};

	for (size_t i = 0; i < count; i++) {
		if (!binary_offset_of(binary, sites[i]->address, &offsets[i]) ||
		    (sites[i]->semaphore &&
		     !binary_offset_of(binary, sites[i]->semaphore, &semaphores[i]))) {
			errno = EINVAL;
			return -1;
		}
		cookies[i] = cookie_of(sites[i]);
	}
	int fd = programs_attach(capture->programs, &attachment);

	if (fd >= 0 || errno != EMFILE || !closer_backlog(capture->closer))
		return fd;
	closer_wait(capture->closer);
	return programs_attach(capture->programs, &attachment);
}

static const char *advice_on(int cause, pid_t perf_tid)
{
	if (cause == EMFILE)
		return "\n  raise the limit with `ulimit -n`";
	if (perf_tid && (cause == EACCES || cause == EPERM))
		return "\n  on this kernel, or once the main thread has exited, that takes "
		       "CAP_SYS_ADMIN";
	return "";
}

static enum outcome open_link(struct capture *capture, const struct process *process,
			      struct site **sites, size_t count, pid_t perf_tid, GArray *links)
{
	struct link link = { process, attach(capture, process, sites, count, perf_tid) };
	int cause = errno;

	if (link.fd >= 0) {
		g_array_append_val(links, link);
		return LINKED;
	}
	if (cause == KERNEL_NOT_SUPPORTED || cause == EOPNOTSUPP || cause == EINVAL ||
	    cause == ENOEXEC || cause == EIO)
		return REFUSED;
	if (cause != ESRCH)
		engine_fail(capture,
			    g_error_new(SPENT_ERROR, cause == EMFILE ? ERROR_LIMIT : ERROR_SYSTEM,
					"cannot attach probes to %s in process %d: %s%s",
					binary_name(sites[0]->module->binary), process->pid,
					g_strerror(cause), advice_on(cause, perf_tid)));
	return ABANDONED;
}

/* A link does not say which of its sites it failed on. */
// NOLINTNEXTLINE(misc-no-recursion): each level halves `count`
static void mark_refused(struct capture *capture, const struct process *process,
			 struct site **sites, size_t count, GArray *trials)
{
	const size_t sizes[] = { count / 2, count - count / 2 };

	if (count == 1) {
		sites[0]->refused = true;
		return;
	}
	for (size_t half = 0; half < 2; sites += sizes[half++])
		if (open_link(capture, process, sites, sizes[half], 0, trials) == REFUSED)
			mark_refused(capture, process, sites, sizes[half], trials);
}

static bool open_perf(struct capture *capture, const struct process *process,
		      const GPtrArray *sites, GArray *links)
{
	pid_t tid = process->stand_in ? process->stand_in : process->pid;
	bool accepted = true;

	for (guint i = 0; i < sites->len; i++) {
		struct site **site = (struct site **)&sites->pdata[i];
		enum outcome outcome = open_link(capture, process, site, 1, tid, links);

		if (outcome == ABANDONED)
			break;
		(*site)->refused |= outcome == REFUSED;
		accepted &= outcome == LINKED;
	}
	return accepted;
}

bool links_open(struct capture *capture, const struct process *process, const GPtrArray *sites,
		GArray *links)
{
	struct site **all = (struct site **)sites->pdata;

	if (!sites->len)
		return true;
	if (process->stand_in || !programs_have_links(capture->programs))
		return open_perf(capture, process, sites, links);
	if (open_link(capture, process, all, sites->len, 0, links) != REFUSED)
		return true;
	g_autoptr(GArray) trials = g_array_new(FALSE, FALSE, sizeof(struct link));

	mark_refused(capture, process, all, sites->len, trials);
	links_close(capture, trials, NULL);
	return false;
}

void links_close(struct capture *capture, GArray *links, const struct process *process)
{
	for (guint i = links->len; i-- > 0;) {
		const struct link *link = &g_array_index(links, struct link, i);

		if (process && link->process != process)
			continue;
		closer_add(capture->closer, link->fd);
		g_array_remove_index_fast(links, i);
	}
}
