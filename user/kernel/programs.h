/* The loaded BPF programs, with their maps and rings. Nothing is pinned: all ends with us. */
#pragma once

#include "kernel/links.h"
#include "kernel/rings.h"

struct programs;

struct programs_options {
	size_t ring_size; /* 0 for the default */
	bool cpu_time;	  /* also report the traced threads' context switches */
};

/* Keeps libbpf from printing: its warnings become GLib's debug messages. */
void programs_route_log(void);

struct programs *programs_load(const struct programs_options *options, GError **error);
void programs_destroy(struct programs *programs);

struct rings *programs_rings(struct programs *programs);
bool programs_have_links(const struct programs *programs);

/* Starts reporting forks, execs, exits and renames of the processes that have flags. */
bool programs_watch_processes(struct programs *programs, GError **error);
void programs_stop_cpu_time(struct programs *programs);
/* Of enum process_flag; 0 forgets the process. */
bool programs_set_process(struct programs *programs, pid_t pid, uint32_t flags);
void programs_set_fetch_list(struct programs *programs, uint32_t id, const struct fetch_list *list);
/* For a site below MUTABLE_SITES: it does not read the stack, whatever its cookie says. */
void programs_mute_window(struct programs *programs, uint32_t site, bool muted);
void programs_set_wake_bytes(struct programs *programs, uint32_t bytes);

uint64_t programs_lost(const struct programs *programs);
uint32_t programs_losses_of(const struct programs *programs, uint32_t tid);

struct attachment {
	int file;
	pid_t pid;
	pid_t perf_tid; /* if not 0, a perf uprobe on this thread, for a single site */
	bool fetches;
	struct link_sites sites;
};

/* A descriptor that keeps the probes in, or -1 with errno set. */
int programs_attach(struct programs *programs, const struct attachment *attachment);
