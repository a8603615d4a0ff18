/* A running process, as /proc shows it. Ids are those of our own namespace. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* An executable mapping of a file. */
struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	char *path;    /* as the process sees it, without " (deleted)" */
	bool writable; /* or shared: the kernel plants no probe there */
	bool main;     /* of the main program */
	bool loader;   /* of the dynamic loader */
};

/* Fails with the reason if `pid` is no process that we can trace: gone, a thread, not ours. */
bool process_check(pid_t pid, GError **error);
/* A thread of it that has not exited: the main one if possible, 0 if there is none. */
pid_t process_live_thread(pid_t pid);
/* An array of struct mapping, by address, that frees their paths. */
GArray *process_mappings(pid_t pid, GError **error);
/* Searches such an array, which may be NULL. */
const struct mapping *mapping_containing(const GArray *mappings, uint64_t address);
/* The very file that is mapped, even if it was deleted or replaced since. -1 on failure. */
int process_open_mapping(pid_t pid, const struct mapping *mapping, GError **error);
bool process_read(pid_t pid, uint64_t address, void *to, size_t size);
/* Reads as much of `size` as is mapped, and returns how much that is. */
size_t process_read_some(pid_t pid, uint64_t address, void *to, size_t size);
bool process_has_shadow_stack(pid_t pid);
/* The CPU time of all its threads, ended ones too; with `children`, also of those it has reaped. */
uint64_t process_cpu_ns(pid_t pid, bool children);
/* The CPU time that a thread has had, in clock ticks. */
uint64_t process_thread_ticks(pid_t pid, pid_t tid);

/* Our own, to the most that we may have, which it returns. */
uint64_t process_raise_descriptor_limit(void);

/* The caller frees these. NULL if the process or thread is gone. */
char *process_root(pid_t pid);
char *process_program_name(pid_t pid); /* the base name that it was started by */
char *process_thread_name(pid_t pid, pid_t tid);

/* Arrays of pid_t. */
GArray *process_threads(pid_t pid);
GArray *process_descendants(pid_t pid);
GArray *cgroup_processes(const char *path, GError **error); /* with those of cgroups below it */
