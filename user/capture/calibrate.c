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

enum {
	EMULATED,
	WINDOW,
	STEPPED,
	LONG_NOP,
	SPECIMENS
};

static specimen_fn *const usual[SPECIMENS] = { specimen_emulated, specimen_window, specimen_stepped,
					       specimen_long_nop };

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
	uint64_t offsets[SPECIMENS], cookies[SPECIMENS], none[SPECIMENS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		offsets[i] = (uintptr_t)specimens[i] - bench->bias;
		cookies[i] = (union cookie){ .window = specimens[i] == specimen_window }.value;
	}
	for (size_t i = 0; i < count; i += step) {
		const struct attachment attachment = {
			.file = bench->file,
			.pid = getpid(),
			.perf_tid = programs_have_links(bench->programs) ? 0 : gettid(),
			.sites = { offsets + i, none, cookies + i, step },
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

static uint32_t time_round(struct bench *bench, specimen_fn *specimen)
{
	uint64_t start, elapsed, calls = 0;

	specimen();
	start = clock_monotonic();
	do {
		for (int i = 0; i < 8; i++, calls++)
			specimen();
		elapsed = clock_monotonic() - start;
	} while (elapsed < ROUND_NS && calls < 64);
	rings_drain(programs_rings(bench->programs), UINT64_MAX, discard, NULL);
	return (uint32_t)MIN(elapsed / calls, UINT32_MAX);
}

/* Medians of short rounds, since some are interrupted; in turns, since the machine's speed varies.
 */
static void measure(struct bench *bench, struct plan_options *options)
{
	struct prices *prices = &options->prices;
	uint32_t rounds[SPECIMENS][ROUNDS], median[SPECIMENS];

	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < SPECIMENS; i++)
			rounds[i][round] = time_round(bench, usual[i]);
	for (int i = 0; i < SPECIMENS; i++) {
		qsort(rounds[i], ROUNDS, sizeof(rounds[i][0]), compare_prices);
		median[i] = rounds[i][ROUNDS / 2];
	}
	*prices = typical_prices;
	prices->emulated_ns = median[EMULATED];
	prices->stepped_ns = MAX(median[STEPPED], median[EMULATED]);
	prices->window_ns = MAX(median[WINDOW], median[EMULATED]) - median[EMULATED];
	options->traits.long_nops =
		median[LONG_NOP] < (prices->emulated_ns + prices->stepped_ns) / 2;
}

bool calibrate(struct programs *programs, bool markers, struct plan_options *options, GArray *links,
	       GError **error)
{
	specimen_fn *const marker[] = { specimen_marker };
	struct bench bench = { .programs = programs, .links = links };

	if (!open_self(&bench, error))
		return false;
	bool probed = probe(&bench, usual, G_N_ELEMENTS(usual));
	int cause = errno;

	options->fast_markers = probed && markers && probe(&bench, marker, 1);
	close(bench.file);
	if (!probed)
		return fail(error, ERROR_UNSUPPORTED, "cannot attach a uprobe: %s",
			    g_strerror(cause));
	measure(&bench, options);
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
