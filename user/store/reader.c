#include "store/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/error.h"
#include "model/units.h"
#include "store/codec.h"
#include "store/format.h"
#include "store/records.h"

#define BATCH_EVENTS 512

struct reader {
	int fd;
	char *name;
	uint64_t size; /* when it was opened, so that each replay of a growing file is the same */
	ZSTD_DCtx *zstd;
	struct bytes stored, facts, block;
	GArray *threads; /* struct thread_info of the current chunk */
	GPtrArray *aliases;
	char *tables;
	struct decoder decoder;
};

struct replay {
	struct reader *reader;
	struct replay_options options;
	struct sink *sink;
	uint64_t offset; /* of the current chunk */
	struct chunk_header header;
	struct progress progress; /* after the previous chunk */
	bool begun;
	const char *damage;
	int system_error;
};

bool is_recording(const void *start, size_t size)
{
	return size >= strlen(FILE_MAGIC) && memcmp(start, FILE_MAGIC, strlen(FILE_MAGIC)) == 0;
}

static bool check_header(struct reader *reader, GError **error)
{
	struct file_header header;
	struct stat status;
	ssize_t size = pread(reader->fd, &header, sizeof(header), 0);

	if (size < 0 || fstat(reader->fd, &status) != 0)
		return fail(error, ERROR_SYSTEM, "cannot read %s: %s", reader->name,
			    g_strerror(errno));
	if (!is_recording(&header, size))
		return fail(error, ERROR_DAMAGED, "%s is not a recording", reader->name);
	if (size == sizeof(header) && header.version != FORMAT_VERSION)
		return fail(error, ERROR_UNSUPPORTED,
			    "%s has format version %u, and this spent reads version %u\n"
			    "  it is from a newer spent, or damaged",
			    reader->name, header.version, FORMAT_VERSION);
	reader->size = status.st_size;
	return true;
}

struct reader *reader_open(int fd, const char *name, GError **error)
{
	g_autoptr(Reader) reader = g_new0(struct reader, 1);

	reader->fd = fd;
	reader->name = g_strdup(name);
	reader->zstd = ZSTD_createDCtx();
	reader->threads = g_array_new(FALSE, FALSE, sizeof(struct thread_info));
	reader->aliases = g_ptr_array_new();
	return check_header(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	close(reader->fd);
	g_free(reader->name);
	ZSTD_freeDCtx(reader->zstd);
	g_free(reader->stored.data);
	g_free(reader->facts.data);
	g_free(reader->block.data);
	g_array_unref(reader->threads);
	g_ptr_array_unref(reader->aliases);
	g_free(reader->tables);
	decoder_deinit(&reader->decoder);
	g_free(reader);
}

const char *reader_tables(const struct reader *reader)
{
	return reader->tables;
}

static bool damaged(struct replay *replay, const char *how)
{
	replay->damage = how;
	return false;
}

/* False with no cause noted means that the file ends first. */
static bool read_at(struct replay *replay, uint64_t offset, void *to, size_t size)
{
	if (offset + size > replay->reader->size)
		return false;
	ssize_t got = pread(replay->reader->fd, to, size, (off_t)offset);

	if (got < 0)
		replay->system_error = errno;
	return got == (ssize_t)size;
}

static uint64_t section_offset(const struct replay *replay, enum section section)
{
	uint64_t offset = replay->offset + sizeof(struct chunk_header);

	for (enum section earlier = 0; earlier < section; earlier++)
		offset += replay->header.sections[earlier].stored_size;
	return offset;
}

/* A machine that loses power can leave zeros where the last writes should be. */
static bool only_zeros_from(struct replay *replay, uint64_t offset)
{
	static const uint8_t zeros[4096];
	uint8_t block[sizeof(zeros)];

	for (; offset < replay->reader->size; offset += sizeof(block)) {
		size_t size = MIN(sizeof(block), replay->reader->size - offset);

		if (!read_at(replay, offset, block, size) || memcmp(block, zeros, size) != 0)
			return false;
	}
	return true;
}

static bool read_header(struct replay *replay, uint64_t number)
{
	struct chunk_header *header = &replay->header;

	if (!read_at(replay, replay->offset, header, sizeof(*header)))
		return false;
	if (header->crc != checksum(header, offsetof(struct chunk_header, crc)))
		return !only_zeros_from(replay, replay->offset) &&
		       damaged(replay, "a chunk's header fails its checksum");
	if (header->number != number)
		return damaged(replay, "a chunk is missing or out of order");
	for (int i = 0; i < SECTIONS; i++) {
		if (MAX(header->sections[i].size, header->sections[i].stored_size) >
		    MAX_SECTION_SIZE)
			return damaged(replay, "a chunk is over 256 MiB");
	}
	return section_offset(replay, SECTIONS) <= replay->reader->size;
}

static bool read_section(struct replay *replay, enum section section, struct bytes *to,
			 struct cursor *cursor)
{
	const struct section_header *header = &replay->header.sections[section];
	struct reader *reader = replay->reader;

	bytes_reserve(&reader->stored, header->stored_size + 1);
	bytes_reserve(to, header->size + 1);
	if (!read_at(replay, section_offset(replay, section), reader->stored.data,
		     header->stored_size))
		return false;
	if (checksum(reader->stored.data, header->stored_size) != header->crc)
		return damaged(replay, "a chunk fails its checksum");
	if (ZSTD_decompressDCtx(reader->zstd, to->data, header->size, reader->stored.data,
				header->stored_size) != header->size)
		return damaged(replay, "a chunk does not decompress");
	*cursor = (struct cursor){ to->data, to->data + header->size, false };
	return true;
}

static void deliver_record(struct replay *replay, const struct record *record,
			   struct progress *progress)
{
	struct sink *sink = replay->sink;

	switch (record->type) {
	case RECORD_RUN:
		sink->begin(sink, &record->run);
		break;
	case RECORD_REGION:
		sink->region(sink, record->id, &record->region);
		break;
	case RECORD_THREAD:
		g_array_append_vals(replay->reader->threads, &record->thread, 1);
		break;
	case RECORD_NOTE:
		sink->note(sink, &record->note);
		break;
	case RECORD_ANCHOR:
		sink->anchor(sink, &record->anchor);
		break;
	case RECORD_PROGRESS:
		*progress = record->progress;
		break;
	case RECORD_TABLES:
		g_free(replay->reader->tables);
		replay->reader->tables = g_strdup(record->tables);
		break;
	}
}

static bool replay_facts(struct replay *replay, struct cursor facts, struct progress *progress)
{
	struct record record;

	g_array_set_size(replay->reader->threads, 0);
	while (facts.at < facts.end) {
		if (!record_take(&facts, &record, replay->reader->aliases) ||
		    (record.type == RECORD_RUN) == replay->begun)
			return damaged(replay, "a record is malformed");
		replay->begun = true;
		deliver_record(replay, &record, progress);
	}
	return replay->begun || damaged(replay, "it does not begin with its run");
}

static bool replay_events(struct replay *replay, struct cursor block)
{
	struct reader *reader = replay->reader;
	struct sink *sink = replay->sink;
	struct event events[BATCH_EVENTS];
	size_t count;

	decoder_begin_block(&reader->decoder, block);
	while ((count = decoder_read(&reader->decoder, events, BATCH_EVENTS))) {
		const struct event *last = &events[count - 1];
		bool defines = last->kind == EVENT_DEFINE_THREAD;

		sink->events(sink, events, count - defines);
		if (!defines)
			continue;
		if (last->thread == NO_THREAD || last->value >= reader->threads->len)
			return damaged(replay, "a thread has no definition");
		sink->thread(sink, last->thread,
			     &g_array_index(reader->threads, struct thread_info, last->value));
	}
	return !reader->decoder.failed || damaged(replay, "its events are malformed");
}

static bool replay_chunk(struct replay *replay)
{
	const struct chunk_header *header = &replay->header;
	bool outside = header->last_ns < replay->options.from_ns ||
		       header->first_ns > replay->options.to_ns;
	enum section section = outside && header->sections[SECTION_OUTLINE].size ? SECTION_OUTLINE
										 : SECTION_EVENTS;
	bool has_events = !replay->options.no_events && header->sections[section].size;
	struct progress progress = replay->progress;
	struct cursor facts, block;

	if (!read_section(replay, SECTION_FACTS, &replay->reader->facts, &facts) ||
	    (has_events && !read_section(replay, section, &replay->reader->block, &block)) ||
	    !replay_facts(replay, facts, &progress) ||
	    (has_events && !replay_events(replay, block)))
		return false;
	replay->progress = progress;
	replay->sink->progress(replay->sink, &progress);
	return true;
}

static bool explain(const struct replay *replay, GError **error)
{
	const char *name = replay->reader->name;
	uint64_t intact_ns = replay->progress.time_ns;

	if (replay->system_error)
		return fail(error, ERROR_SYSTEM, "cannot read %s: %s", name,
			    g_strerror(replay->system_error));
	if (!replay->damage && !replay->begun)
		return fail(error, ERROR_DAMAGED, "%s is cut short before its first chunk", name);
	if (!replay->damage || replay->options.to_ns <= intact_ns)
		return true;
	if (!intact_ns)
		return fail(error, ERROR_DAMAGED, "%s is damaged at byte %" PRIu64 ": %s", name,
			    replay->offset, replay->damage);
	return fail(error, ERROR_DAMAGED,
		    "%s is damaged at byte %" PRIu64 ": %s\n  `--to %s` reads the part before that",
		    name, replay->offset, replay->damage, format_offset(intact_ns).text);
}

bool reader_replay(struct reader *reader, const struct replay_options *options, struct sink *sink,
		   GError **error)
{
	struct replay replay = { .reader = reader,
				 .options = options ? *options : (struct replay_options){ 0 },
				 .sink = sink,
				 .offset = sizeof(struct file_header) };

	if (!replay.options.to_ns)
		replay.options.to_ns = UINT64_MAX;
	for (uint64_t number = 0; !replay.progress.final; number++) {
		if (!read_header(&replay, number) || !replay_chunk(&replay))
			return explain(&replay, error);
		replay.offset = section_offset(&replay, SECTIONS);
		if (replay.options.stop_after_window &&
		    replay.progress.time_ns > replay.options.to_ns)
			return true;
		if (replay.options.advance)
			replay.options.advance(replay.options.data,
					       (double)replay.offset / (double)reader->size);
	}
	if (replay.offset < reader->size)
		replay.damage = "more follows its end; to merge recordings, name each one";
	return explain(&replay, error);
}
