/* One description of each record serves both directions, so the two cannot drift apart. */
#include "store/records.h"

#include <math.h>
#include <string.h>

#include "store/format.h"

#define MAX_STRING_SIZE (1u << 20)
#define MAX_ALIASES_SIZE (16u << 20)

/* Writes to `out` if that is set, and otherwise reads from `in`. */
struct transfer {
	struct bytes *out;
	struct cursor in;
	GPtrArray *aliases;
};

static uint64_t transfer_number(struct transfer *transfer, uint64_t value)
{
	if (!transfer->out)
		return take_varint(&transfer->in);
	bytes_add_varint(transfer->out, value);
	return value;
}

#define NUMBER(field) ((field) = (__typeof__(field))transfer_number(transfer, (uint64_t)(field)))
#define STRING(field) ((field) = (char *)transfer_string(transfer, field, MAX_STRING_SIZE))

static void transfer_share(struct transfer *transfer, double *share)
{
	uint64_t bits;

	memcpy(&bits, share, sizeof(bits));
	NUMBER(bits);
	memcpy(share, &bits, sizeof(bits));
	transfer->in.failed |= !isfinite(*share) || *share < 0;
}

/* The size counts a final NUL, and is 0 for NULL. */
static const char *transfer_string(struct transfer *transfer, const char *text, size_t longest)
{
	uint64_t size = transfer_number(transfer, text ? strnlen(text, longest) + 1 : 0);

	if (!size)
		return NULL;
	if (transfer->out && text) {
		bytes_reserve(transfer->out, size);
		memcpy(transfer->out->data + transfer->out->size, text, size - 1);
		transfer->out->size += size;
		transfer->out->data[transfer->out->size - 1] = 0;
		return text;
	}
	struct cursor bytes = take_bytes(&transfer->in, size);

	transfer->in.failed = bytes.failed || bytes.end[-1];
	return transfer->in.failed ? NULL : (const char *)bytes.at;
}

static void transfer_aliases(struct transfer *transfer, struct region *region)
{
	char *alias = NULL;

	if (transfer->out) {
		for (char **next = region->aliases;
		     next && *next && transfer->out->size < MAX_ALIASES_SIZE; next++)
			transfer_string(transfer, *next, MAX_STRING_SIZE);
		STRING(alias);
		return;
	}
	g_ptr_array_set_size(transfer->aliases, 0);
	do {
		alias = (char *)transfer_string(transfer, NULL, 0);
		g_ptr_array_add(transfer->aliases, alias);
	} while (alias);
	region->aliases = transfer->aliases->len > 1 ? (char **)transfer->aliases->pdata : NULL;
}

static void transfer_anchor(struct transfer *transfer, struct anchor *anchor)
{
	NUMBER(anchor->time_ns);
	NUMBER(anchor->unix_ns);
	NUMBER(anchor->uncertainty_ns);
	NUMBER(anchor->utc_offset_s);
}

static void transfer_run(struct transfer *transfer, struct run *run)
{
	transfer_anchor(transfer, &run->anchor);
	NUMBER(run->start_monotonic_ns);
	STRING(run->host);
	STRING(run->target);
	transfer_share(transfer, &run->max_overhead);
	NUMBER(run->cpu_time);
	NUMBER(run->scoped);
}

static void transfer_region(struct transfer *transfer, struct region *region)
{
	STRING(region->name);
	transfer_aliases(transfer, region);
	STRING(region->module);
	STRING(region->file);
	STRING(region->group);
	STRING(region->key);
	STRING(region->build_id);
	NUMBER(region->address);
	NUMBER(region->line);
	NUMBER(region->kind);
	NUMBER(region->counted_only);
	NUMBER(region->inlined);
	NUMBER(region->scope);
	transfer_share(transfer, &region->exact_overhead);
	transfer->in.failed |= region->kind > REGION_VALUE;
}

static void transfer_thread(struct transfer *transfer, struct thread_info *thread)
{
	NUMBER(thread->pid);
	NUMBER(thread->tid);
	STRING(thread->name);
	STRING(thread->process_name);
}

static void transfer_note(struct transfer *transfer, struct note *note)
{
	NUMBER(note->kind);
	STRING(note->name);
	STRING(note->module);
	STRING(note->text);
	NUMBER(note->pid);
	NUMBER(note->from_ns);
	NUMBER(note->to_ns);
}

static void transfer_progress(struct transfer *transfer, struct progress *progress)
{
	NUMBER(progress->time_ns);
	NUMBER(progress->recorded);
	NUMBER(progress->lost);
	NUMBER(progress->stolen_ns);
	transfer_share(transfer, &progress->overhead);
	NUMBER(progress->final);
	NUMBER(progress->cpu_time_ended);
}

static void transfer_record(struct transfer *transfer, struct record *record)
{
	switch (record->type) {
	case RECORD_RUN:
		transfer_run(transfer, &record->run);
		break;
	case RECORD_REGION:
		NUMBER(record->id);
		transfer_region(transfer, &record->region);
		transfer->in.failed |= record->id >= MAX_REGION_IDS;
		break;
	case RECORD_THREAD:
		transfer_thread(transfer, &record->thread);
		break;
	case RECORD_NOTE:
		transfer_note(transfer, &record->note);
		break;
	case RECORD_ANCHOR:
		transfer_anchor(transfer, &record->anchor);
		break;
	case RECORD_PROGRESS:
		transfer_progress(transfer, &record->progress);
		break;
	case RECORD_TABLES:
		record->tables = transfer_string(transfer, record->tables, MAX_SECTION_SIZE);
		break;
	}
}

void record_put(struct bytes *out, struct record record)
{
	struct bytes fields = { 0 };

	bytes_reserve(&fields, 256);
	transfer_record(&(struct transfer){ .out = &fields }, &record);
	bytes_add_varint(out, record.type);
	bytes_add_varint(out, fields.size);
	bytes_reserve(out, fields.size);
	memcpy(out->data + out->size, fields.data, fields.size);
	out->size += fields.size;
	g_free(fields.data);
}

bool record_take(struct cursor *cursor, struct record *record, GPtrArray *aliases)
{
	memset(record, 0, sizeof(*record));
	record->type = (enum record_type)take_varint(cursor);
	struct transfer transfer = { .in = take_bytes(cursor, take_varint(cursor)),
				     .aliases = aliases };

	transfer_record(&transfer, record);
	return !transfer.in.failed;
}
