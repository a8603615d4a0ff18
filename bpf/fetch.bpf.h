/*
 * Reading arguments. Only a program that may sleep can read a page that is not resident, but it
 * must not sleep on a reserved record. So if a read fails, it voids the record, touches all that it
 * needs, and reads again.
 */
#pragma once

#include "ring.bpf.h"
#include "x86_64.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_FETCH_LISTS);
	__type(key, __u32);
	__type(value, struct fetch_list);
} fetch_lists SEC(".maps");

struct fetching {
	const struct registers *registers;
	const struct fetch_list *list;
	struct fetch_record *record;
	__u32 touched;
};

static __noinline __u64 fetch_register(const struct registers *registers, __u8 number)
{
	return read_register(registers, number);
}

static __always_inline long fetch_value(const struct fetching *fetching, const struct fetch *fetch,
					__u64 *value, int may_sleep)
{
	*value = fetch_register(fetching->registers, fetch->base) + fetch->offsets[0];
	*value += fetch_register(fetching->registers, fetch->index) << (fetch->shift & 3);
	for (__u32 hop = 0; hop < MAX_HOPS && hop < fetch->hops; hop++) {
		const void *address = (const void *)*value;
		__u64 size = hop + 1 == fetch->hops ? ((fetch->size - 1) & 7) + 1 : 8;

		*value = 0;
		if (may_sleep ? bpf_copy_from_user(value, size, address)
			      : bpf_probe_read_user(value, size, address))
			return -1;
		*value += fetch->offsets[hop + 1];
	}
	return 0;
}

static long touch_one(__u64 index, struct fetching *fetching)
{
	if (index >= MAX_FETCHES)
		return 1;
	const struct fetch *fetch = &fetching->list->fetches[index];
	__u64 value;
	char byte;

	if ((!fetch->hops && !fetch->text_limit) || fetch_value(fetching, fetch, &value, 1) ||
	    !fetch->text_limit)
		return 0;
	bpf_copy_from_user(&byte, 1, (const void *)value);
	if ((value ^ (value + fetch->text_limit)) >> 12)
		bpf_copy_from_user(&byte, 1, (const char *)value + fetch->text_limit);
	return 0;
}

static long read_one(__u64 index, struct fetching *fetching)
{
	if (index >= MAX_FETCHES)
		return 1;
	__u64 value;

	if (fetch_value(fetching, &fetching->list->fetches[index], &value, 0))
		return 0;
	fetching->record->values[index] = value;
	fetching->record->valid |= 1U << index;
	return 0;
}

/* Replaces a pointer among the values by the place of its string in `text`. */
static long read_text(__u64 index, struct fetching *fetching)
{
	if (index >= MAX_FETCHES)
		return 1;
	const struct fetch *fetch = &fetching->list->fetches[index];
	struct fetch_record *record = fetching->record;
	const void *from = (const void *)record->values[index];
	__u64 at = record->text_used, size = fetch->text_limit, length_from = fetch->length_from;
	long length = -1;

	if (!size)
		return 0;
	if (length_from < MAX_FETCHES && record->values[length_from] < size)
		size = record->values[length_from];
	asm volatile("" : "+r"(size), "+r"(at));
	if (at < TEXT_BYTES && size < TEXT_BYTES && record->valid >> index & 1) {
		if (length_from == FETCH_TERMINATED)
			length = bpf_probe_read_user_str(record->text + at, size + 1, from) - 1;
		else if (!bpf_probe_read_user(record->text + at, size, from))
			length = (long)size;
	}
	if (length < 0) {
		record->valid &= ~(1U << index);
		return 0;
	}
	record->values[index] = at << 16 | length;
	record->text_used = at + length;
	return 0;
}
