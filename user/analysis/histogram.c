#include "analysis/histogram.h"

#include <glib.h>
#include <math.h>
#include <string.h>

/* Spare buckets on a side that grows, so that a widening range is seldom copied. */
#define MARGIN 16

static uint32_t shift_of(uint32_t bucket)
{
	return MAX(bucket >> HISTOGRAM_BITS, 1) - 1;
}

uint64_t histogram_low(uint32_t bucket)
{
	uint32_t shift = shift_of(bucket);

	return (uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift;
}

uint64_t histogram_high(uint32_t bucket)
{
	return histogram_low(bucket) + ((UINT64_C(1) << shift_of(bucket)) - 1);
}

static void cover(struct histogram *histogram, uint32_t first, uint32_t end)
{
	if (histogram->length) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->length);
	}
	if (end - first == histogram->length)
		return;
	uint64_t *counts = g_new0(uint64_t, end - first);

	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	g_free(histogram->counts);
	*histogram = (struct histogram){ counts, first, end - first };
}

void histogram_extend(struct histogram *histogram, uint32_t bucket)
{
	uint32_t margin = histogram->length ? MARGIN : 0;

	cover(histogram, bucket - MIN(bucket, margin), MIN(bucket + margin + 1, HISTOGRAM_BUCKETS));
}

void histogram_merge(struct histogram *to, const struct histogram *from)
{
	if (!from->length)
		return;
	cover(to, from->first, from->first + from->length);
	for (uint32_t i = 0; i < from->length; i++)
		to->counts[from->first - to->first + i] += from->counts[i];
}

uint64_t histogram_quantile(const struct histogram *histogram, double share)
{
	uint64_t total = 0, below = 0;

	for (uint32_t i = 0; i < histogram->length; i++)
		total += histogram->counts[i];
	/* The factor keeps 0.9 * 10, which is a little over 9 in binary, from becoming rank 10. */
	double rank = fmax(1, ceil(share * (double)total * (1 - 1e-15)));

	for (uint32_t i = 0; i < histogram->length; i++) {
		uint32_t bucket = histogram->first + i;

		below += histogram->counts[i];
		if ((double)below >= rank)
			return histogram_low(bucket) + (UINT64_C(1) << shift_of(bucket)) / 2;
	}
	return 0;
}

void histogram_deinit(struct histogram *histogram)
{
	g_free(histogram->counts);
	*histogram = (struct histogram){ 0 };
}
