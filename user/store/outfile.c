#include "store/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/error.h"

#define CREATE (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

static bool cannot_write(const struct outfile *file, GError **error)
{
	return fail(error, ERROR_SYSTEM, "cannot write %s: %s", file->replaces ?: file->path,
		    g_strerror(errno ? errno : EIO));
}

static bool adopt(struct outfile *file, int fd, GError **error)
{
	file->fd = fd;
	file->created &= fd >= 0;
	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (file->stream)
		return true;
	cannot_write(file, error);
	file->was_empty = false;
	if (fd >= 0)
		close(fd);
	return false;
}

/* /dev/stdout may lead to a regular file, which must be added to and not replaced. */
static int standard_stream(const struct stat *status)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		struct stat other;

		if (fstat(fd, &other) == 0 && other.st_dev == status->st_dev &&
		    other.st_ino == status->st_ino)
			return fd;
	}
	return -1;
}

/* Takes `name`. */
static int create_beside(struct outfile *file, char *name, mode_t mode)
{
	file->replaces = name;
	g_free(file->path);
	file->path = g_strconcat(name, ".partial-XXXXXX", NULL);
	file->created = true;
	return g_mkstemp_full(file->path, O_WRONLY | O_CLOEXEC, (int)mode);
}

static int create_successor(struct outfile *file, const struct stat *old)
{
	g_autofree char *name = realpath(file->path, NULL);
	struct stat resolved;

	if (!name || lstat(name, &resolved) != 0)
		return -1;
	/* The kernel let us follow the links to `old`; they must not have changed since. */
	if (resolved.st_dev != old->st_dev || resolved.st_ino != old->st_ino) {
		errno = ESTALE;
		return -1;
	}
	int fd = create_beside(file, g_steal_pointer(&name), old->st_mode & 0666);

	/* Under sudo, a user's private file must stay theirs to read. Others may not give it away.
	 */
	if (fd >= 0 && fchown(fd, old->st_uid, old->st_gid) == 0)
		fchmod(fd, old->st_mode & 0666);
	return fd;
}

static int open_existing(struct outfile *file)
{
	int fd = open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return fd;
	int standard = standard_stream(&status);

	if (standard < 0 && !status.st_size) {
		file->fd = fd;
		file->was_empty = true;
		return fd;
	}
	close(fd);
	return standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 3)
			     : create_successor(file, &status);
}

bool outfile_open_growing(struct outfile *file, const char *path, GError **error)
{
	*file = (struct outfile){ .path = g_strdup(path) };
	if (g_str_equal(path, "-"))
		return adopt(file, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), error);
	int fd = open(path, CREATE, 0666);

	file->created = fd >= 0;
	return adopt(file, fd >= 0 || errno != EEXIST ? fd : open_existing(file), error);
}

bool outfile_open(struct outfile *file, const char *path, GError **error)
{
	struct stat status;

	if (!*path || g_str_equal(path, "-") || lstat(path, &status) == 0 || errno != ENOENT)
		return outfile_open_growing(file, path, error);
	*file = (struct outfile){ 0 };
	return adopt(file, create_beside(file, g_strdup(path), 0666), error);
}

bool outfile_open_new(struct outfile *file, const char *stem, const char *extension, GError **error)
{
	*file = (struct outfile){ .path = g_strdup_printf("%s.%s", stem, extension),
				  .created = true };
	for (unsigned number = 2;; number++) {
		int fd = open(file->path, CREATE, 0666);

		if (fd >= 0 || errno != EEXIST)
			return adopt(file, fd, error);
		g_free(file->path);
		file->path = g_strdup_printf("%s-%u.%s", stem, number, extension);
	}
}

bool outfile_publish(struct outfile *file, GError **error)
{
	if (fflush(file->stream) != 0 || ferror(file->stream) ||
	    (file->replaces && (fsync(file->fd) != 0 || rename(file->path, file->replaces) != 0)))
		return cannot_write(file, error);
	file->created = file->was_empty = false;
	if (file->replaces) {
		g_free(file->path);
		file->path = g_steal_pointer(&file->replaces);
	}
	return true;
}

bool outfile_commit(struct outfile *file, GError **error)
{
	return outfile_publish(file, error) &&
	       (fclose(g_steal_pointer(&file->stream)) == 0 || cannot_write(file, error));
}

void outfile_keep(struct outfile *file)
{
	file->created = file->was_empty = false;
	g_clear_pointer(&file->stream, fclose);
}

void outfile_undo(const struct outfile *file)
{
	if (file->created)
		unlink(file->path);
	while (file->was_empty && ftruncate(file->fd, 0) != 0 && errno == EINTR)
		;
}

void outfile_deinit(struct outfile *file)
{
	if (file->stream && file->was_empty)
		__fpurge(file->stream);
	outfile_undo(file);
	outfile_keep(file);
	g_free(file->path);
	g_free(file->replaces);
	*file = (struct outfile){ 0 };
}
