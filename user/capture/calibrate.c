#include "capture/calibrate.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "binary/x86_64/specimens.h"
#include "capture/clock.h"
#include "model/error.h"
#include "process/process.h"

#define ROUNDS 9
#define ROUND_NS 60000

typedef void specimen_fn(void);

const struct prices typical_prices = {
	.emulated_ns = 560,
	.stepped_ns = 8400,
	.window_ns = 30,
	.fetch_ns = 30,
};

struct bench {
	struct programs *programs;
	int file;
	uint64_t bias; /* from a file offset to its address */
	GArray *links;
};

static bool open_self(struct bench *bench, GError **error)
{
	uintptr_t address = (uintptr_t)specimen_emulated;
	g_autoptr(GArray) mappings = process_mappings(getpid(), error);

	for (guint i = 0; mappings && i < mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);

		if (address < mapping->start || address >= mapping->end)
			continue;
		bench->bias = mapping->start - mapping->offset;
		bench->file = process_open_mapping(getpid(), mapping, error);
		return bench->file >= 0;
	}
	return mappings && fail(error, ERROR_SYSTEM, "cannot find our own code in /proc/self/maps");
}

/* Their records name site 0, which the decoder passes over. */
static bool probe(struct bench *bench, specimen_fn *const *specimens, size_t count)
{
	size_t step = programs_have_links(bench->programs) ? count : 1;
	uint64_t offsets[3], none[3] = { 0 };

	for (size_t i = 0; i < count; i++)
		offsets[i] = (uintptr_t)specimens[i] - bench->bias;
	for (size_t i = 0; i < count; i += step) {
		const struct attachment attachment = {
			.file = bench->file,
			.pid = getpid(),
			.perf_tid = programs_have_links(bench->programs) ? 0 : gettid(),
			.sites = { offsets + i, none, none, step },
		};
		int link = programs_attach(bench->programs, &attachment);

		if (link < 0)
			return false;
		g_array_append_val(bench->links, link);
	}
	return true;
}

static void discard(void *data, const struct record *record)
{
	(void)data;
	(void)record;
}

static int compare_prices(const void *left, const void *right)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* The median of short rounds, since some are interrupted. */
static uint32_t price_of(struct bench *bench, specimen_fn *specimen)
{
	uint32_t prices[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = clock_monotonic(), elapsed, calls = 0;

		do {
			for (int i = 0; i < 8; i++, calls++)
				specimen();
			elapsed = clock_monotonic() - start;
		} while (elapsed < ROUND_NS && calls < 64);
		prices[round] = (uint32_t)MIN(elapsed / calls, UINT32_MAX);
		rings_drain(programs_rings(bench->programs), UINT64_MAX, discard, NULL);
	}
	qsort(prices, ROUNDS, sizeof(prices[0]), compare_prices);
	return prices[ROUNDS / 2];
}

bool calibrate(struct programs *programs, bool markers, struct plan_options *options, GArray *links,
	       GError **error)
{
	specimen_fn *const usual[] = { specimen_emulated, specimen_stepped, specimen_long_nop };
	specimen_fn *const marker[] = { specimen_marker };
	struct bench bench = { .programs = programs, .links = links };
	struct prices *prices = &options->prices;

	if (!open_self(&bench, error))
		return false;
	bool probed = probe(&bench, usual, G_N_ELEMENTS(usual));
	int cause = errno;

	options->fast_markers = probed && markers && probe(&bench, marker, 1);
	close(bench.file);
	if (!probed)
		return fail(error, ERROR_UNSUPPORTED, "cannot attach a uprobe: %s",
			    g_strerror(cause));
	*prices = typical_prices;
	prices->emulated_ns = price_of(&bench, specimen_emulated);
	prices->stepped_ns = price_of(&bench, specimen_stepped);
	prices->stepped_ns = MAX(prices->stepped_ns, prices->emulated_ns);
	options->traits.long_nops = price_of(&bench, specimen_long_nop) <
				    (prices->emulated_ns + prices->stepped_ns) / 2;
	return true;
}

bool calibrate_alone(struct plan_options *options, GError **error)
{
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));
	struct programs *programs =
		programs_load(&(struct programs_options){ .ring_size = 1 << 16 }, error);

	if (!programs)
		return false;
	bool measured = calibrate(programs, false, options, links, error);

	for (guint i = 0; i < links->len; i++)
		close(g_array_index(links, int, i));
	programs_destroy(programs);
	return measured;
}
