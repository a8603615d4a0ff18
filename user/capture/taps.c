#include "capture/taps.h"

#include "capture/decode.h"
#include "capture/images.h"
#include "capture/outlet.h"

struct delivery {
	struct tap_hit hit;
	const struct firing *firing;
};

static const struct firing *firing_of(const struct tap_hit *hit)
{
	return ((const struct delivery *)hit)->firing;
}

static struct tap_value value_of(const struct fetch_record *record, const struct fetch *fetch,
				 unsigned index)
{
	uint64_t number = record->values[index];

	if (!(record->valid >> index & 1))
		return (struct tap_value){ 0 };
	if (fetch->text_limit)
		return (struct tap_value){ true, number & UINT16_MAX,
					   record->text + (number >> 16) };
	return (struct tap_value){ true, number, NULL };
}

uint32_t taps_deliver(const struct firing *firing)
{
	const struct tap_client *client = firing->capture->options.taps;
	const struct role *role = firing->role;
	struct delivery delivery;

	if (firing->thread->id == NO_THREAD)
		outlet_thread(firing->capture, firing->thread);
	delivery.firing = firing;
	delivery.hit.capture = firing->capture;
	delivery.hit.tap = role->tap;
	delivery.hit.frame = firing->frame;
	delivery.hit.process = firing->thread->process->identity;
	delivery.hit.thread = firing->thread->id;
	delivery.hit.tid = firing->thread->tid;
	delivery.hit.paused = role->unit->live->state != UNIT_WATCHED;
	delivery.hit.own = role->own;
	for (unsigned i = 0; i < role->tap->fetch_count; i++)
		delivery.hit.values[i] =
			role->escaping ? (struct tap_value){ 0 }
				       : value_of((const struct fetch_record *)firing->record,
						  &role->tap->fetches[i], role->first_value + i);
	return client->hit(client->data, &delivery.hit);
}

uint32_t tap_define_region(const struct tap_hit *hit, const struct region *region)
{
	return outlet_region(hit->capture, firing_of(hit)->role->unit, region);
}

void tap_emit(const struct tap_hit *hit, enum event_kind kind, uint32_t region, uint64_t value,
	      uint8_t flags)
{
	const struct event event = {
		.kind = kind, .frame = hit->frame, .region = region, .value = value, .flags = flags
	};

	outlet_event(hit->capture, firing_of(hit)->thread, event);
}

struct binary *tap_resolve(const struct tap_hit *hit, uint64_t address, uint64_t *file_address)
{
	const struct process *process = firing_of(hit)->thread->process;
	uint64_t offset;

	for (guint i = 0; i < process->mapped->len; i++) {
		const struct image *image = image_by_index(process, i);

		*file_address = address - image->bias;
		if (image->code.end &&
		    binary_offset_of(image->module->binary, *file_address, &offset))
			return image->module->binary;
	}
	return NULL;
}

void tap_skip(struct capture *capture, const char *name, const char *module, const char *reason)
{
	outlet_note(capture,
		    &(struct note){
			    .kind = NOTE_SKIPPED, .name = name, .module = module, .text = reason });
}
