#include "process/package.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static bool is_file_at(const char *path, int fd)
{
	struct stat here, open;

	return stat(path, &here) == 0 && fstat(fd, &open) == 0 && here.st_dev == open.st_dev &&
	       here.st_ino == open.st_ino;
}

/* dpkg-query takes patterns, so a path with their characters could find another file's package. */
static char *owner_of(const char *path)
{
	const char *command[] = { "/usr/bin/dpkg-query", "--search", path, NULL };
	const char *environment[] = { "LC_ALL=C", NULL };
	g_autofree char *answer = NULL;

	if (strpbrk(path, "*?[\\") ||
	    !g_spawn_sync(NULL, (char **)command, (char **)environment, G_SPAWN_STDERR_TO_DEV_NULL,
			  NULL, NULL, &answer, NULL, NULL, NULL))
		return NULL;

	/* The lines about diversions come before "PACKAGE[:ARCHITECTURE][, ...]: PATH". */
	const char *newline = strrchr(g_strchomp(answer), '\n');
	const char *line = newline ? newline + 1 : answer;
	size_t length = strcspn(line, ":, ");

	return length && line[length] != ' ' ? g_strndup(line, length) : NULL;
}

char *debug_package_of(const char *path, int fd)
{
	if (!is_file_at(path, fd))
		return NULL;

	g_autofree char *package = owner_of(path);

	/* Packages from before /usr was merged list /lib and /bin. */
	if (!package && g_str_has_prefix(path, "/usr/"))
		package = owner_of(path + strlen("/usr"));
	if (!package)
		return NULL;
	return g_strconcat(package, g_str_equal(package, "libc6") ? "-dbg" : "-dbgsym", NULL);
}
