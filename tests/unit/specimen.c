#include "specimen.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char *directory;

static void remove_directory(void)
{
	specimen_run("rm -r \"$PWD\"");
	g_free(directory);
}

const char *specimen_directory(void)
{
	if (!directory) {
		directory = g_dir_make_tmp("spent-specimen-XXXXXX", NULL);
		g_assert_nonnull(directory);
		atexit(remove_directory);
	}
	return directory;
}

char *specimen_output(const char *command)
{
	g_autofree char *sources = g_canonicalize_filename("tests/programs", NULL);
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SRC", sources, TRUE);
	const char *arguments[] = { "/bin/sh", "-ec", command, NULL };
	char *output = NULL;
	int status = -1;

	g_spawn_sync(specimen_directory(), (char **)arguments, environment, G_SPAWN_DEFAULT, NULL,
		     NULL, &output, NULL, &status, NULL);
	if (status)
		g_error("failed: %s", command);
	return output;
}

void specimen_run(const char *command)
{
	g_free(specimen_output(command));
}

struct binary *specimen_open(const char *name, const struct binary_options *options)
{
	g_autofree char *path = g_canonicalize_filename(name, specimen_directory());
	GError *error = NULL;
	struct binary *binary =
		binary_open(open(path, O_RDONLY | O_CLOEXEC), path, options, &error);

	g_assert_no_error(error);
	return binary;
}

uint64_t specimen_address(struct binary *binary, const char *name)
{
	size_t count;
	const struct symbol *symbols = binary_symbols(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (strcmp(symbols[i].name, name) == 0)
			return symbols[i].address;
	return 0;
}

struct binary *specimen_from_bytes(const void *bytes, size_t size)
{
	int fd = memfd_create("specimen", MFD_CLOEXEC);

	if (write(fd, bytes, size) != (ssize_t)size)
		g_error("cannot write a specimen");
	return binary_open(fd, "/specimen", NULL, NULL);
}
