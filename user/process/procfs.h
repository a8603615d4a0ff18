/* Reading /proc, for the files of this directory. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Fields of /proc/ID/stat, numbered as in proc(5). */
enum stat_field {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_USER_TICKS = 14,
	STAT_SYSTEM_TICKS = 15,
	STAT_CHILDREN_USER_TICKS = 16,
	STAT_CHILDREN_SYSTEM_TICKS = 17,
	STAT_CODE_START = 26,
	STAT_ENVIRONMENT_END = 51,
};

/* The contents of /proc/ID/NAME, which the caller frees, or NULL. `size` may be NULL. */
char *procfs_read(pid_t id, const char *name, size_t *size);
/* The value on one line of /proc/ID/status, which the caller frees, or NULL. */
char *procfs_status(pid_t id, const char *key);
/* These three are 0 if the task is gone. */
uint64_t procfs_status_number(pid_t id, const char *key, unsigned base);
uint64_t procfs_stat_number(pid_t id, enum stat_field field);
uint64_t procfs_thread_number(pid_t pid, pid_t tid, enum stat_field field);
/* The names in a directory that are numbers, as an array of pid_t. */
GArray *procfs_ids(const char *directory);
