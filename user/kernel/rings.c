#include "kernel/rings.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/error.h"

/* The busiest processor takes about a tenth of a second to fill this. */
#define DEFAULT_SIZE (32U << 20)
#define DEFAULT_TOTAL (128U << 20)
#define MAX_SIZE (1U << 30)
/* The producers read the consumer's position, so it is published seldom. */
#define PUBLISH_BYTES 32768

struct cursor {
	struct ring *ring;
	uint64_t at, end;
	const struct record *record; /* at `at`, or NULL */
	uint32_t length;
};

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static bool ring_init(struct ring *ring, size_t size)
{
	size_t page = page_size();

	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "spent_ring", 0, 0, (uint32_t)size, NULL);
	if (ring->fd < 0)
		return false;
	/* The kernel maps the data twice in a row, so that no record wraps. */
	void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	void *producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, ring->fd, (off_t)page);

	ring->consumer = consumer == MAP_FAILED ? NULL : consumer;
	ring->producer = producer == MAP_FAILED ? NULL : producer;
	ring->data = (const uint8_t *)producer + page;
	return ring->consumer && ring->producer;
}

bool rings_init(struct rings *rings, size_t size, GError **error)
{
	unsigned count = 1;

	*rings = (struct rings){ 0 };
	if (size > MAX_SIZE)
		return fail(error, ERROR_LIMIT, "a ring can hold 1 GiB at the most");
	while (count < MAX_RINGS && (int)count < sysconf(_SC_NPROCESSORS_ONLN))
		count *= 2;
	if (!size)
		size = MIN(DEFAULT_SIZE, DEFAULT_TOTAL / count);
	for (rings->size = page_size(); rings->size < size;)
		rings->size *= 2;
	while (rings->count < count) {
		if (ring_init(&rings->ring[rings->count++], rings->size))
			continue;
		g_set_error(error, SPENT_ERROR, ERROR_SYSTEM,
			    "cannot create %u rings of %zu KiB: %s", count, rings->size >> 10,
			    g_strerror(errno));
		rings_deinit(rings);
		return false;
	}
	return true;
}

void rings_deinit(struct rings *rings)
{
	for (; rings->count; rings->count--) {
		struct ring *ring = &rings->ring[rings->count - 1];

		if (ring->consumer)
			munmap(ring->consumer, page_size());
		if (ring->producer)
			munmap((void *)ring->producer, page_size() + 2 * rings->size);
		if (ring->fd >= 0)
			close(ring->fd);
	}
}

/* False if the next record is still being written: records behind it may be due, and unseen. */
static inline bool peek(struct cursor *cursor, size_t size)
{
	cursor->record = NULL;
	if (cursor->at == cursor->end)
		return true;
	const uint8_t *header = cursor->ring->data + (cursor->at & (size - 1));
	uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

	if (length & BPF_RINGBUF_BUSY_BIT)
		return false;
	__builtin_prefetch(header + 512);
	cursor->record = (const struct record *)(header + BPF_RINGBUF_HDR_SZ);
	cursor->length = (length + BPF_RINGBUF_HDR_SZ + 7) & ~7U;
	return true;
}

static void publish(const struct cursor *cursor)
{
	__atomic_store_n(cursor->ring->consumer, cursor->at, __ATOMIC_RELEASE);
}

/* The cursor with the earliest record before `until`, and the time of the runner-up. */
static struct cursor *earliest(struct cursor *cursors, unsigned count, uint64_t until,
			       uint64_t *limit)
{
	struct cursor *best = NULL;
	uint64_t first = until;

	*limit = until;
	for (unsigned i = 0; i < count; i++) {
		uint64_t time = cursors[i].record ? cursors[i].record->time : UINT64_MAX;

		if (time < first) {
			*limit = first;
			first = time;
			best = &cursors[i];
		} else if (time < *limit) {
			*limit = time;
		}
	}
	return best;
}

uint64_t rings_drain(struct rings *rings, uint64_t until, record_fn *visit, void *data)
{
	struct cursor cursors[MAX_RINGS], *cursor;
	uint64_t reached = 0, limit;
	bool clear = true;

	for (unsigned i = 0; i < rings->count; i++) {
		struct ring *ring = &rings->ring[i];

		cursors[i] = (struct cursor){
			.ring = ring,
			.at = *ring->consumer,
			.end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE),
		};
		clear &= peek(&cursors[i], rings->size);
	}
	while (clear && (cursor = earliest(cursors, rings->count, until, &limit))) {
		do {
			reached = MAX(reached, cursor->record->time);
			visit(data, cursor->record);
			cursor->at += cursor->length;
			if (cursor->at % PUBLISH_BYTES < cursor->length)
				publish(cursor);
			clear = peek(cursor, rings->size);
		} while (cursor->record && cursor->record->time < limit);
	}
	for (unsigned i = 0; i < rings->count; i++)
		publish(&cursors[i]);
	return clear ? until : reached;
}
