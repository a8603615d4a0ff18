#include "store/writer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "model/error.h"
#include "model/units.h"
#include "store/format.h"
#include "store/outfile.h"
#include "store/outline.h"
#include "store/records.h"

/* Compressing a chunk holds up the draining of the rings, for a millisecond or two at this size. */
#define CHUNK_EVENTS (1 << 17)
#define CHUNK_FACTS_SIZE (1 << 20)
#define CHUNK_PERIOD_NS (500 * NS_PER_MS)
/* Two passes over this many events find them in the cache. */
#define BATCH_EVENTS 512

struct writer {
	struct sink sink;
	struct outfile file;
	GError *error;
	uint64_t size;
	bool has_events;
	char *tables;
	bool tables_are_new;
	size_t tail_size; /* of a last chunk that the next write replaces */

	struct chunk_header header;
	struct bytes facts, chunk;
	uint32_t threads; /* defined in this chunk */
	struct progress progress;
	uint64_t latest_ns, next_flush_ns;
	struct encoder events, outline_events;
	struct outline *outline;
	ZSTD_CCtx *zstd;
};

static void write_bytes(struct writer *writer, const void *data, size_t size)
{
	FILE *stream = writer->file.stream;

	if (writer->error)
		return;
	writer->size -= writer->tail_size;
	bool placed = !writer->tail_size || (ftruncate(fileno(stream), (off_t)writer->size) == 0 &&
					     fseeko(stream, (off_t)writer->size, SEEK_SET) == 0);

	writer->tail_size = 0;
	if (placed && fwrite(data, 1, size, stream) == size && fflush(stream) == 0)
		writer->size += size;
	else
		g_set_error(&writer->error, SPENT_ERROR, ERROR_SYSTEM, "cannot write %s: %s",
			    writer->file.path, g_strerror(errno));
}

static void add_block(struct writer *writer, enum section section, struct encoder *encoder,
		      bool present)
{
	encoder_end_block(encoder);
	chunk_add_section(&writer->chunk, &writer->header.sections[section], writer->zstd,
			  encoder->columns, present ? COLUMNS : 0);
}

static void write_chunk(struct writer *writer, bool with_tables)
{
	if (with_tables)
		record_put(&writer->facts,
			   (struct record){ .type = RECORD_TABLES, .tables = writer->tables });
	record_put(&writer->facts,
		   (struct record){ .type = RECORD_PROGRESS, .progress = writer->progress });
	chunk_begin(&writer->chunk);
	chunk_add_section(&writer->chunk, &writer->header.sections[SECTION_FACTS], writer->zstd,
			  &writer->facts, 1);
	add_block(writer, SECTION_OUTLINE, &writer->outline_events,
		  outline_end_chunk(writer->outline, &writer->outline_events));
	add_block(writer, SECTION_EVENTS, &writer->events, writer->events.count);
	chunk_end(&writer->chunk, &writer->header);
	write_bytes(writer, writer->chunk.data, writer->chunk.size);

	writer->header.first_ns = UINT64_MAX;
	writer->header.last_ns = 0;
	writer->facts.size = 0;
	writer->threads = 0;
}

/* A pipe cannot take bytes back, so it gets the tables only at the end. */
static void write_tail(struct writer *writer)
{
	if (!writer->tables || writer->progress.final ||
	    ftello(writer->file.stream) != (off_t)writer->size)
		return;
	write_chunk(writer, true);
	writer->tail_size = writer->error ? 0 : writer->chunk.size;
	writer->tables_are_new = false;
}

static void flush(struct writer *writer)
{
	write_chunk(writer, writer->tables && writer->progress.final);
	writer->header.number++;
	write_tail(writer);
}

static void add_record(struct writer *writer, struct record record)
{
	if (writer->facts.size >= CHUNK_FACTS_SIZE)
		flush(writer);
	record_put(&writer->facts, record);
}

static void add_events(struct writer *writer, const struct event *events, size_t count)
{
	uint64_t first_ns = writer->header.first_ns, last_ns = writer->header.last_ns;

	for (size_t i = 0; i < count; i++) {
		first_ns = MIN(first_ns, events[i].time_ns);
		last_ns = MAX(last_ns, events[i].time_ns);
	}
	writer->header.first_ns = first_ns;
	writer->header.last_ns = last_ns;
	writer->latest_ns = MAX(writer->latest_ns, last_ns);
	encoder_add(&writer->events, events, count);
	outline_add(writer->outline, events, count);
	if (writer->events.count >= CHUNK_EVENTS)
		flush(writer);
}

static void on_events(struct sink *sink, const struct event *events, size_t count)
{
	struct writer *writer = (struct writer *)sink;

	writer->has_events |= count > 0;
	for (size_t done = 0; done < count; done += BATCH_EVENTS)
		add_events(writer, events + done, MIN(count - done, BATCH_EVENTS));
}

static void on_begin(struct sink *sink, const struct run *run)
{
	struct writer *writer = (struct writer *)sink;
	struct file_header header = { .version = FORMAT_VERSION };

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	write_bytes(writer, &header, sizeof(header));
	add_record(writer, (struct record){ .type = RECORD_RUN, .run = *run });
	flush(writer);
}

static void on_region(struct sink *sink, uint32_t id, const struct region *region)
{
	add_record((struct writer *)sink,
		   (struct record){ .type = RECORD_REGION, .id = id, .region = *region });
}

static void on_thread(struct sink *sink, uint32_t id, const struct thread_info *thread)
{
	struct writer *writer = (struct writer *)sink;

	add_record(writer, (struct record){ .type = RECORD_THREAD, .thread = *thread });
	outline_define_thread(writer->outline, id, thread->pid);
	add_events(writer,
		   &(struct event){ .kind = EVENT_DEFINE_THREAD,
				    .time_ns = writer->latest_ns,
				    .thread = id,
				    .value = writer->threads++ },
		   1);
}

static void on_note(struct sink *sink, const struct note *note)
{
	add_record((struct writer *)sink, (struct record){ .type = RECORD_NOTE, .note = *note });
}

static void on_anchor(struct sink *sink, const struct anchor *anchor)
{
	add_record((struct writer *)sink,
		   (struct record){ .type = RECORD_ANCHOR, .anchor = *anchor });
}

static void on_progress(struct sink *sink, const struct progress *progress)
{
	struct writer *writer = (struct writer *)sink;
	bool news = writer->facts.size || writer->events.count;

	writer->progress = *progress;
	if (!progress->final && progress->time_ns < writer->next_flush_ns)
		return;
	writer->next_flush_ns = progress->time_ns + CHUNK_PERIOD_NS;
	if (progress->final || news || !writer->tables)
		flush(writer);
	else if (writer->tables_are_new)
		write_tail(writer);
}

struct writer *writer_create(const char *path, GError **error)
{
	g_autoptr(Writer) writer = g_new0(struct writer, 1);
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autofree char *stem = g_date_time_format(now, "spent-%Y%m%d-%H%M%S");

	writer->sink = (struct sink){ on_begin, on_region, on_thread,  on_events,
				      on_note,	on_anchor, on_progress };
	writer->header.first_ns = UINT64_MAX;
	writer->outline = outline_create();
	writer->zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1);
	if (path ? !outfile_open_growing(&writer->file, path, error)
		 : !outfile_open_new(&writer->file, stem, "rec", error))
		return NULL;
	return g_steal_pointer(&writer);
}

struct sink *writer_sink(struct writer *writer)
{
	return &writer->sink;
}

void writer_set_tables(struct writer *writer, const char *summary)
{
	g_free(writer->tables);
	writer->tables = g_strdup(summary);
	writer->tables_are_new = true;
	writer->has_events |= writer->progress.recorded > 0;
	if (strlen(summary) > MAX_SECTION_SIZE / 2 && !writer->error)
		g_set_error(&writer->error, SPENT_ERROR, ERROR_LIMIT,
			    "the tables are over 128 MiB; trace fewer regions");
}

bool writer_check(const struct writer *writer, GError **error)
{
	if (writer->error)
		g_propagate_error(error, g_error_copy(writer->error));
	return !writer->error;
}

bool writer_finish(struct writer *writer, GError **error)
{
	return writer_check(writer, error) && outfile_commit(&writer->file, error);
}

const char *writer_path(const struct writer *writer)
{
	return writer->file.path;
}

uint64_t writer_size(const struct writer *writer)
{
	return writer->size;
}

void writer_destroy(struct writer *writer)
{
	if (!writer)
		return;
	if (writer->has_events && writer->file.stream && writer->events.count)
		flush(writer);
	if (writer->has_events)
		outfile_keep(&writer->file);
	outfile_deinit(&writer->file);
	g_clear_error(&writer->error);
	g_free(writer->tables);
	g_free(writer->facts.data);
	g_free(writer->chunk.data);
	encoder_deinit(&writer->events);
	encoder_deinit(&writer->outline_events);
	outline_destroy(writer->outline);
	ZSTD_freeCCtx(writer->zstd);
	g_free(writer);
}
