#include "capture/calibrate.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "binary/x86_64/specimens.h"
#include "capture/clock.h"
#include "capture/self.h"
#include "model/error.h"

#define ROUNDS 15
#define ROUND_NS 60000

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

static uint32_t time_round(struct programs *programs, specimen_fn *specimen)
{
	uint64_t start, elapsed, calls = 0;

	specimen();
	start = clock_monotonic();
	do {
		for (int i = 0; i < 8; i++, calls++)
			specimen();
		elapsed = clock_monotonic() - start;
	} while (elapsed < ROUND_NS && calls < 64);
	rings_drain(programs_rings(programs), UINT64_MAX, discard, NULL);
	return (uint32_t)MIN(elapsed / calls, UINT32_MAX);
}

/* Short rounds, in turns. Whatever disturbs one makes it slower, so the second best is taken. */
static void measure(struct programs *programs, struct plan_options *options)
{
	struct prices *prices = &options->prices;
	uint32_t rounds[SPECIMENS][ROUNDS], price[SPECIMENS];

	for (int round = 0; round < ROUNDS; round++)
		for (int i = 0; i < SPECIMENS; i++)
			rounds[i][round] = time_round(programs, usual[i]);
	for (int i = 0; i < SPECIMENS; i++) {
		qsort(rounds[i], ROUNDS, sizeof(rounds[i][0]), compare_prices);
		price[i] = rounds[i][1];
	}
	*prices = typical_prices;
	prices->emulated_ns = price[EMULATED];
	prices->stepped_ns = MAX(price[STEPPED], price[EMULATED]);
	prices->window_ns = MAX(price[WINDOW], price[EMULATED]) - price[EMULATED];
	prices->fetch_ns = prices->window_ns;
	options->traits.long_nops =
		price[LONG_NOP] < (prices->emulated_ns + prices->stepped_ns) / 2;
}

bool calibrate(struct programs *programs, struct plan_options *options, GArray *links,
	       GError **error)
{
	struct self self;

	if (!self_open(&self, error))
		return false;
	bool probed = self_probe(&self, programs, usual, SPECIMENS, links);
	int cause = errno;

	self_close(&self);
	if (!probed)
		return fail(error, ERROR_UNSUPPORTED, "cannot attach a uprobe: %s",
			    g_strerror(cause));
	measure(programs, options);
	return true;
}

bool calibrate_alone(struct plan_options *options, GError **error)
{
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));
	struct programs *programs =
		programs_load(&(struct programs_options){ .ring_size = 1 << 16 }, error);

	if (!programs)
		return false;
	bool measured = calibrate(programs, options, links, error);

	for (guint i = 0; i < links->len; i++)
		close(g_array_index(links, int, i));
	programs_destroy(programs);
	return measured;
}
