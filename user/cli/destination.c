#include "cli/destination.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/error.h"
#include "store/reader.h"

static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
				     SIGXCPU, SIGXFSZ, SIGABRT, SIGTRAP };
static const struct outfile *volatile unfinished;
static pid_t owner; /* a child has the handler too, until its exec */

static void undo_and_die(int number)
{
	if (unfinished && getpid() == owner)
		outfile_undo(unfinished);
	raise(number);
}

/* One that is ignored stays so, also for a launched command. */
static void catch_signals(void)
{
	const struct sigaction once = { .sa_handler = undo_and_die, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < G_N_ELEMENTS(fatal_signals); i++) {
		struct sigaction action;

		if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
			sigaction(fatal_signals[i], &once, NULL);
	}
}

static bool holds_recording(const char *path)
{
	char start[16];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof(start));

	if (fd >= 0)
		close(fd);
	return size > 0 && is_recording(start, size);
}

/* In `-o *.rec` or `--json a.rec b.rec`, the output's name was forgotten. */
static bool is_expendable(const char *option, const char *path, char *const *inputs, GError **error)
{
	struct stat written, read;

	if (g_str_equal(path, "-") || stat(path, &written) != 0 || !S_ISREG(written.st_mode))
		return true;
	for (; inputs && *inputs; inputs++) {
		if (stat(*inputs, &read) == 0 && read.st_dev == written.st_dev &&
		    read.st_ino == written.st_ino)
			return fail(error, ERROR_USAGE, "%s is being read; write to another file",
				    path);
	}
	return !holds_recording(path) ||
	       fail(error, ERROR_USAGE, "%s would replace the recording %s; name another file",
		    option, path);
}

bool destination_open(struct outfile *file, const char *option, const char *path,
		      char *const *inputs, GError **error)
{
	unfinished = file;
	owner = getpid();
	catch_signals();
	return is_expendable(option, path, inputs, error) && outfile_open(file, path, error);
}

void destination_close(struct outfile *file)
{
	outfile_deinit(file);
	unfinished = NULL;
}
