#include "store/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/error.h"

#define CREATE (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

static bool cannot_write(const char *path, GError **error)
{
	return fail(error, ERROR_SYSTEM, "cannot write %s: %s", path,
		    g_strerror(errno ? errno : EIO));
}

static bool adopt(struct outfile *file, int fd, GError **error)
{
	file->created &= fd >= 0;
	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (file->stream)
		return true;
	cannot_write(file->replaces ? file->replaces : file->path, error);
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

static int create_beside(struct outfile *file, const struct stat *old)
{
	struct stat resolved;

	file->replaces = realpath(file->path, NULL);
	if (!file->replaces || lstat(file->replaces, &resolved) != 0)
		return -1;
	/* The kernel let us follow the links to `old`; they must not have changed since. */
	if (resolved.st_dev != old->st_dev || resolved.st_ino != old->st_ino) {
		errno = ESTALE;
		return -1;
	}
	g_free(file->path);
	file->path = g_strconcat(file->replaces, ".partial-XXXXXX", NULL);
	file->created = true;
	return g_mkstemp_full(file->path, O_WRONLY | O_CLOEXEC, (int)(old->st_mode & 0666));
}

bool outfile_open(struct outfile *file, const char *path, GError **error)
{
	struct stat status;

	*file = (struct outfile){ .path = g_strdup(path) };
	if (g_str_equal(path, "-"))
		return adopt(file, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), error);
	int fd = open(path, CREATE, 0666);

	file->created = fd >= 0;
	if (fd >= 0 || errno != EEXIST)
		return adopt(file, fd, error);
	fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return adopt(file, fd, error);
	int standard = standard_stream(&status);

	if (standard < 0 && !status.st_size)
		return adopt(file, fd, error);
	close(fd);
	fd = standard >= 0 ? fcntl(standard, F_DUPFD_CLOEXEC, 3) : create_beside(file, &status);
	return adopt(file, fd, error);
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

bool outfile_commit(struct outfile *file, GError **error)
{
	FILE *stream = g_steal_pointer(&file->stream);
	bool written = fflush(stream) == 0 && !ferror(stream) &&
		       (!file->replaces || fsync(fileno(stream)) == 0);
	int cause = errno;

	if (fclose(stream) != 0 || !written) {
		errno = written ? errno : cause;
		return cannot_write(file->replaces ? file->replaces : file->path, error);
	}
	if (file->replaces) {
		if (rename(file->path, file->replaces) != 0)
			return cannot_write(file->replaces, error);
		g_free(file->path);
		file->path = g_steal_pointer(&file->replaces);
	}
	file->created = false;
	return true;
}

void outfile_keep(struct outfile *file)
{
	g_clear_pointer(&file->stream, fclose);
	file->created = false;
}

void outfile_deinit(struct outfile *file)
{
	if (file->created)
		unlink(file->path);
	outfile_keep(file);
	g_free(file->path);
	g_free(file->replaces);
	*file = (struct outfile){ 0 };
}
