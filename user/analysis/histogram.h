/*
 * A log-linear histogram of durations: 32 buckets to each power of two, so that a bucket's middle
 * is within 1.6% of all its values. Only the range in use is allocated. All zero is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HISTOGRAM_BITS 5
#define HISTOGRAM_BUCKETS ((65 - HISTOGRAM_BITS) << HISTOGRAM_BITS)

struct histogram {
	uint64_t *counts; /* counts[i] is of bucket first + i */
	uint32_t first, length;
};

static inline uint32_t histogram_bucket(uint64_t ns)
{
	uint32_t shift = 63 - HISTOGRAM_BITS - __builtin_clzll(ns | 1 << HISTOGRAM_BITS);

	return (shift << HISTOGRAM_BITS) + (uint32_t)(ns >> shift);
}

/* The least and the greatest value of a bucket. */
uint64_t histogram_low(uint32_t bucket);
uint64_t histogram_high(uint32_t bucket);

void histogram_extend(struct histogram *histogram, uint32_t bucket);

static inline bool histogram_covers(const struct histogram *histogram, uint64_t ns)
{
	return histogram_bucket(ns) - histogram->first < histogram->length;
}

static inline void histogram_add(struct histogram *histogram, uint64_t ns, uint64_t count)
{
	uint32_t bucket = histogram_bucket(ns);

	if (__builtin_expect(!histogram_covers(histogram, ns), 0))
		histogram_extend(histogram, bucket);
	histogram->counts[bucket - histogram->first] += count;
}

void histogram_merge(struct histogram *to, const struct histogram *from);
/* The middle of the bucket of the value with rank ceil(share * count); 0 if it is empty. */
uint64_t histogram_quantile(const struct histogram *histogram, double share);
void histogram_deinit(struct histogram *histogram);
