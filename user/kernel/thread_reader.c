#include "kernel/thread_reader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "kernel/features.h"
#include "kernel/programs.h"
#include "model/error.h"
#include "thread_state.skel.h"

struct thread_reader {
	struct thread_state_bpf *bpf;
};

struct thread_reader *thread_reader_create(GError **error)
{
	programs_route_log();
	if (!features_require(error))
		return NULL;

	struct thread_reader reader = { thread_state_bpf__open_and_load() };

	if (reader.bpf)
		return g_memdup2(&reader, sizeof(reader));
	g_set_error(error, SPENT_ERROR, ERROR_SYSTEM, "cannot load the BPF task iterator: %s",
		    g_strerror(errno));
	return NULL;
}

void thread_reader_destroy(struct thread_reader *reader)
{
	thread_state_bpf__destroy(reader->bpf);
	g_free(reader);
}

bool thread_reader_read(struct thread_reader *reader, pid_t tid, struct thread_state *state)
{
	union bpf_iter_link_info only = { .task.tid = (uint32_t)tid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only,
		    .iter_info_len = sizeof(only));
	int link = bpf_link_create(bpf_program__fd(reader->bpf->progs.spent_thread), 0,
				   BPF_TRACE_ITER, &options);
	int iterator = link < 0 ? -1 : bpf_iter_create(link);
	char nothing;

	reader->bpf->bss->state.found = false;

	bool ran = iterator >= 0 && read(iterator, &nothing, 1) == 0;

	*state = reader->bpf->bss->state;
	if (iterator >= 0)
		close(iterator);
	if (link >= 0)
		close(link);
	return ran && state->found;
}
