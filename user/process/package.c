#include "process/package.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define DPKG_LISTS "/var/lib/dpkg/info"

static bool is_file_at(const char *path, int fd)
{
	struct stat here, open;

	return stat(path, &here) == 0 && fstat(fd, &open) == 0 && here.st_dev == open.st_dev &&
	       here.st_ino == open.st_ino;
}

static bool lists(const char *list_name, const char *line, const char *other_line)
{
	g_autofree char *path = g_build_filename(DPKG_LISTS, list_name, NULL);
	g_autofree char *text = NULL;

	return g_str_has_suffix(list_name, ".list") &&
	       g_file_get_contents(path, &text, NULL, NULL) &&
	       (strstr(text, line) || strstr(text, other_line));
}

char *debug_package_of(const char *path, int fd)
{
	g_autoptr(GDir) directory = is_file_at(path, fd) ? g_dir_open(DPKG_LISTS, 0, NULL) : NULL;
	g_autofree char *line = g_strdup_printf("\n%s\n", path);
	/* Packages from before /usr was merged list /lib and /bin. */
	g_autofree char *unmerged = g_strdup_printf(
		"\n%s\n", path + (g_str_has_prefix(path, "/usr/") ? strlen("/usr") : 0));
	const char *name;

	while (directory && (name = g_dir_read_name(directory))) {
		if (!lists(name, line, unmerged))
			continue;

		g_autofree char *package =
			g_strndup(name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list")));

		return g_strconcat(package, g_str_equal(package, "libc6") ? "-dbg" : "-dbgsym",
				   NULL);
	}
	return NULL;
}
