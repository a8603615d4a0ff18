/*
 * The recording reader and all that is built on it. Checksums and zstd would stop a fuzzer at the
 * door, so the input becomes the sections of a valid file: a mode byte, then facts, then events.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/merge.h"
#include "analysis/stalls.h"
#include "export/json.h"
#include "export/table.h"
#include "store/codec.h"
#include "store/format.h"
#include "store/reader.h"
#include "store/records.h"

#define IDS 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct bytes take_part(struct cursor *input)
{
	struct cursor part = take_bytes(input, take_varint(input));

	return (struct bytes){ .data = (uint8_t *)part.at, .size = part.end - part.at };
}

static void define_ids(struct bytes *facts, struct encoder *encoder, bool cpu_time)
{
	char name[] = "a";

	record_put(facts, (struct record){ .type = RECORD_RUN, .run.cpu_time = cpu_time });
	for (uint32_t id = 0; id < IDS; id++) {
		record_put(facts, (struct record){ .type = RECORD_REGION,
						   .id = id,
						   .region = { .name = name, .kind = id % 3 } });
		record_put(facts, (struct record){ .type = RECORD_THREAD,
						   .thread = { .pid = id / 2, .tid = id } });
		encoder_add(
			encoder,
			&(struct event){ .kind = EVENT_DEFINE_THREAD, .thread = id, .value = id },
			1);
	}
}

/* Events with few ids and frames meet each other far more often than decoded noise does. */
static void add_events(struct encoder *encoder, struct cursor input)
{
	uint64_t time_ns = 1000;

	for (const uint8_t *at = input.at; input.end - at >= 5; at += 5) {
		struct event event = {
			.kind = at[0] % 18 == EVENT_KINDS ? EVENT_DEFINE_THREAD : at[0] % 18,
			.thread = (at[0] >> 4) % (IDS + 1) - 1,
			.flags = at[1],
			.region = at[2] % (IDS + 1) - 1,
			.frame = (at[3] % 16) * 200,
			.value = at[3] & 0x80 ? (at[3] >> 4 & 7) * 200 : (at[3] >> 4) % IDS,
			.cost_ns = at[2],
			.time_ns = time_ns += at[4] - 20,
		};

		encoder_add(encoder, &event, 1);
	}
}

static int make_file(struct cursor input, uint64_t mode)
{
	static struct encoder encoder;
	static ZSTD_CCtx *zstd;
	struct bytes facts[2] = { { 0 }, take_part(&input) }, chunk = { 0 };
	struct bytes raw = { .data = (uint8_t *)input.at, .size = input.end - input.at };
	struct chunk_header header = { .last_ns = UINT64_MAX };
	struct file_header start = { .version = FORMAT_VERSION };
	int fd = memfd_create("recording", 0);

	zstd = zstd ? zstd : ZSTD_createCCtx();
	define_ids(&facts[0], &encoder, mode & 1);
	add_events(&encoder, input);
	encoder_end_block(&encoder);
	chunk_begin(&chunk);
	chunk_add_section(&chunk, &header.sections[SECTION_FACTS], zstd, facts, 2);
	chunk_add_section(&chunk, &header.sections[SECTION_EVENTS], zstd,
			  mode & 2 ? &raw : encoder.columns, mode & 2 ? 1 : COLUMNS);
	chunk_end(&chunk, &header);
	memcpy(start.magic, FILE_MAGIC, sizeof(start.magic));
	if (write(fd, &start, sizeof(start)) < 0 || write(fd, chunk.data, chunk.size) < 0)
		g_error("cannot write to a memfd");
	g_free(facts[0].data);
	g_free(chunk.data);
	return fd;
}

static void show(void *unused G_GNUC_UNUSED, const struct profile *profile)
{
	FILE *out = fopen("/dev/null", "w");
	struct merger *merger = merger_create();

	merger_add(merger, profile);
	merger_add(merger, profile);
	g_autoptr(Profile) twice = merger_finish(merger);

	json_write_summary(out, profile, false);
	table_write(out, twice, &(struct table_options){ true, true, 3, 80, true });
	fclose(out);
}

static uint64_t threshold(void *unused G_GNUC_UNUSED, const struct region *region)
{
	return region->kind == REGION_SPAN ? 1000 : 200;
}

static void ignore(void *unused G_GNUC_UNUSED, const struct call *call G_GNUC_UNUSED,
		   const GArray *anchors G_GNUC_UNUSED, bool again G_GNUC_UNUSED)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = { data, data + size, false };
	uint64_t mode = take_varint(&input);
	g_autoptr(Reader) reader = reader_open(make_file(input, mode), "input", NULL);
	g_autoptr(Builder) builder = builder_create(
		mode & 4 ? &(struct builder_options){ .from_ns = 1500, .to_ns = 3000 } : NULL);
	struct stall_options options = { builder_sink(builder), threshold, ignore, show, NULL };
	struct stalls *stalls = mode & 8 ? stalls_create(&options) : NULL;

	reader_replay(reader, NULL, stalls ? stalls_sink(stalls) : builder_sink(builder), NULL);
	g_autoptr(Profile) profile = builder_snapshot(builder);

	show(NULL, profile);
	builder_reset(builder);
	builder_finish(builder);
	stalls_destroy(stalls);
	return 0;
}
