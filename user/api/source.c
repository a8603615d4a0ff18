#include "api/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/summary_reader.h"
#include "model/error.h"

static bool cannot_read(const struct source *source, GError **error)
{
	return fail(error, ERROR_SYSTEM, "cannot read %s: %s", source->name, g_strerror(errno));
}

/* A recording is read more than once, so one from a pipe goes to a nameless file first. */
static int spool(int from, const char *start, ssize_t size)
{
	FILE *copy = tmpfile();
	char block[65536];

	if (!copy)
		return -1;
	fwrite(start, 1, size, copy);
	while (!ferror(copy) && (size = read(from, block, sizeof(block))) > 0)
		fwrite(block, 1, size, copy);
	int fd = !size && fflush(copy) == 0 ? fcntl(fileno(copy), F_DUPFD_CLOEXEC, 3) : -1;

	fclose(copy);
	return fd;
}

static bool open_recording(struct source *source, int fd, GError **error)
{
	g_autoptr(Builder) builder = builder_create(NULL);
	g_autoptr(GError) damage = NULL;

	source->reader = fd < 0 ? NULL : reader_open(fd, source->name, error);
	if (!source->reader)
		return fd < 0 && cannot_read(source, error);
	/* Damage after a good start is left for the replay, whose window may end before it. */
	reader_replay(source->reader, &(struct replay_options){ .no_events = true },
		      builder_sink(builder), &damage);
	source->facts = builder_snapshot(builder);
	if (!damage || source->facts->progress.time_ns)
		return true;
	g_propagate_error(error, g_steal_pointer(&damage));
	return false;
}

static bool read_source(struct source *source, int fd, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	char block[65536];
	ssize_t size;

	while ((size = read(fd, block, sizeof(block))) > 0) {
		g_string_append_len(text, block, size);
		if (is_recording(text->str, text->len))
			return open_recording(source,
					      lseek(fd, 0, SEEK_CUR) == (off_t)text->len
						      ? fcntl(fd, F_DUPFD_CLOEXEC, 3)
						      : spool(fd, text->str, (ssize_t)text->len),
					      error);
		/* No JSON has a NUL, so a large file of another kind is refused at once. */
		if (text->len > MAX_SUMMARY_SIZE || memchr(block, 0, size))
			break;
	}
	if (size < 0)
		return cannot_read(source, error);
	source->summary = g_string_free_to_bytes(g_steal_pointer(&text));
	return true;
}

bool source_open(struct source *source, const char *path, GError **error)
{
	bool piped = g_str_equal(path, "-");
	int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

	*source = (struct source){ .name = g_strdup(piped ? "standard input" : path) };
	if (fd < 0)
		return cannot_read(source, error);
	bool read = read_source(source, fd, error);

	if (!piped)
		close(fd);
	return read;
}

void source_close(struct source *source)
{
	g_free(source->name);
	reader_close(source->reader);
	g_bytes_unref(source->summary);
	profile_destroy(source->facts);
	*source = (struct source){ 0 };
}

bool source_is_sparse(const struct source *source)
{
	return source->reader && reader_tables(source->reader);
}

bool source_has_tables(const struct source *source)
{
	return !source->reader || source_is_sparse(source);
}

struct profile *source_tables(const struct source *source, GError **error)
{
	size_t size = 0;
	const char *text = source->summary ? g_bytes_get_data(source->summary, &size)
					   : reader_tables(source->reader);
	struct profile *profile =
		summary_parse(text, source->summary ? size : strlen(text), source->name, error);

	if (profile && source->reader)
		profile->cut_short = !source->facts->progress.final;
	return profile;
}

bool source_require_calls(const struct source *source, GError **error)
{
	if (source->reader)
		return true;
	g_autoptr(Profile) summary = source_tables(source, error);

	return summary && fail(error, ERROR_USAGE,
			       "%s is a summary, which has no single calls; this needs a recording",
			       source->name);
}

struct profile *source_replay(struct source *source, const struct builder_options *options,
			      struct replay_options replay, GError **error)
{
	g_autoptr(Builder) builder = builder_create(options);

	replay.from_ns = options->from_ns;
	replay.to_ns = options->to_ns;
	/* Slow calls are written when they end, so they come long after their time. */
	replay.stop_after_window &= !source_is_sparse(source);
	if (!reader_replay(source->reader, &replay, builder_sink(builder), error))
		return NULL;
	builder_finish(builder);
	struct profile *profile = builder_snapshot(builder);

	profile->cut_short = !profile->progress.final;
	return profile;
}
