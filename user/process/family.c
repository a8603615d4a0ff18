/* Sets of processes: a process's descendants, and a control group. Neither includes the tracer. */
#include "process/process.h"

#include <string.h>
#include <unistd.h>

#include "model/error.h"
#include "process/procfs.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* From each parent's id to an array of its children. /proc/PID/task/TID/children is optional. */
static GHashTable *children_by_parent(void)
{
	GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_autoptr(GArray) all = procfs_ids("/proc");

	for (guint i = 0; i < all->len; i++) {
		pid_t pid = g_array_index(all, pid_t, i);
		void *parent = GINT_TO_POINTER(procfs_stat_number(pid, STAT_PARENT));
		GArray *children = g_hash_table_lookup(table, parent);

		if (pid == getpid())
			continue;
		if (!children) {
			children = g_array_new(false, false, sizeof(pid_t));
			g_hash_table_insert(table, parent, children);
		}
		g_array_append_val(children, pid);
	}
	return table;
}

GArray *process_descendants(pid_t pid)
{
	g_autoptr(GHashTable) table = children_by_parent();
	GArray *found = g_array_new(false, false, sizeof(pid_t));

	for (guint next = 0;; pid = g_array_index(found, pid_t, next++)) {
		const GArray *children = g_hash_table_lookup(table, GINT_TO_POINTER(pid));

		if (children)
			g_array_append_vals(found, children->data, children->len);
		/* An id that was used again during the scan could close a loop. */
		g_hash_table_remove(table, GINT_TO_POINTER(pid));
		if (next == found->len)
			return found;
	}
}

static bool add_members(const char *directory, GArray *pids, GError **error)
{
	g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL);
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, error))
		return false;

	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++) {
		pid_t pid = (pid_t)g_ascii_strtoll(*line, NULL, 10);

		/* A member outside our PID namespace is listed as 0. */
		if (pid > 0 && pid != getpid())
			g_array_append_val(pids, pid);
	}
	return true;
}

/* Groups come and go during the walk, so one that cannot be read is no error. */
static void add_groups_below(const char *top, GArray *pids)
{
	GQueue waiting = G_QUEUE_INIT;

	g_queue_push_tail(&waiting, g_strdup(top));
	while (waiting.length) {
		g_autofree char *directory = g_queue_pop_head(&waiting);
		g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
		const char *name;

		while (entries && (name = g_dir_read_name(entries))) {
			g_autofree char *below = g_build_filename(directory, name, NULL);

			if (!g_file_test(below, G_FILE_TEST_IS_DIR) ||
			    g_file_test(below, G_FILE_TEST_IS_SYMLINK))
				continue;
			add_members(below, pids, NULL);
			g_queue_push_tail(&waiting, g_steal_pointer(&below));
		}
	}
}

/* The directory of a control group, given that or its name. */
static char *cgroup_directory(const char *path, GError **error)
{
	/* As /proc/PID/cgroup shows it. */
	const char *name = g_str_has_prefix(path, "0::") ? path + strlen("0::") : path;
	const char *mounts[] = { "", CGROUP_MOUNT, CGROUP_MOUNT "/unified" };

	for (size_t i = 0; name[0] && i < G_N_ELEMENTS(mounts); i++) {
		g_autofree char *directory = g_build_filename(mounts[i], name, NULL);
		g_autofree char *members = g_build_filename(directory, "cgroup.procs", NULL);

		if (g_file_test(members, G_FILE_TEST_IS_REGULAR))
			return g_steal_pointer(&directory);
	}
	g_set_error(error, SPENT_ERROR, ERROR_NO_PROCESS,
		    "no control group '%s'\n"
		    "  give its directory under " CGROUP_MOUNT ", or its name in /proc/PID/cgroup",
		    path);
	return NULL;
}

GArray *cgroup_processes(const char *path, GError **error)
{
	g_autofree char *directory = cgroup_directory(path, error);
	g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GError) cause = NULL;

	if (!directory)
		return NULL;
	if (!add_members(directory, pids, &cause)) {
		g_set_error(error, SPENT_ERROR, ERROR_SYSTEM, "cannot list control group '%s': %s",
			    path, cause->message);
		return NULL;
	}
	add_groups_below(directory, pids);
	return g_steal_pointer(&pids);
}
