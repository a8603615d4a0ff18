#include "process/procfs.h"

#include <stdlib.h>
#include <string.h>

char *procfs_read(pid_t id, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", id, name);
	char *text = NULL;

	return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

char *procfs_status(pid_t id, const char *key)
{
	g_autofree char *status = procfs_read(id, "status", NULL);
	g_autofree char *label = g_strdup_printf("\n%s:\t", key);
	const char *value = status ? strstr(status, label) : NULL;

	if (!value)
		return NULL;
	value += strlen(label);
	return g_strndup(value, strcspn(value, "\n"));
}

uint64_t procfs_status_number(pid_t id, const char *key, unsigned base)
{
	g_autofree char *value = procfs_status(id, key);

	return value ? g_ascii_strtoull(value, NULL, base) : 0;
}

uint64_t procfs_stat_number(pid_t id, enum stat_field field)
{
	return procfs_thread_number(id, id, field);
}

uint64_t procfs_thread_number(pid_t pid, pid_t tid, enum stat_field field)
{
	g_autofree char *name = g_strdup_printf("task/%d/stat", tid);
	g_autofree char *stat = procfs_read(pid, name, NULL);
	/* The second field is the name, which may itself hold spaces and parentheses. */
	const char *at = stat ? strrchr(stat, ')') : NULL;

	for (unsigned passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? g_ascii_strtoull(at, NULL, 10) : 0;
}

GArray *procfs_ids(const char *directory)
{
	GArray *ids = g_array_new(false, false, sizeof(pid_t));
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	const char *name;

	while (entries && (name = g_dir_read_name(entries))) {
		guint64 number;

		if (g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT32, &number, NULL))
			g_array_append_vals(ids, &(pid_t){ (pid_t)number }, 1);
	}
	return ids;
}
