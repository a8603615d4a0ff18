/*
 * Attaching a loaded program to sites in one file, for one process. Each returns a descriptor
 * that keeps the probes in, or -1 with errno set.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* BPF_TRACE_UPROBE_MULTI, which the headers of Linux 6.1 lack. */
#define LINK_ATTACH_TYPE 48

struct link_sites {
	const uint64_t *offsets; /* in the file */
	const uint64_t *semaphores;
	const uint64_t *cookies;
	size_t count;
};

/* One multi-uprobe link: all of the sites or none. */
int link_create(int program, const char *path, pid_t pid, const struct link_sites *sites);
/* A perf uprobe on the first site. It covers the process for as long as thread `tid` lives. */
int link_create_perf(int program, const char *path, pid_t tid, const struct link_sites *sites);

/* Closes descriptors on other threads: a close removes its probes at once, but then blocks. */
struct closer;

struct closer *closer_create(void);
void closer_add(struct closer *closer, int fd);
size_t closer_backlog(const struct closer *closer);
/* Returns when all are closed. */
void closer_wait(struct closer *closer);
void closer_destroy(struct closer *closer);
