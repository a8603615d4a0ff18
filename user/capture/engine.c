#include "capture/engine.h"

#include "capture/armory.h"
#include "capture/budget.h"
#include "capture/clock.h"
#include "capture/decode.h"
#include "capture/units.h"
#include "model/error.h"

/* A thread that is preempted while it writes a record holds up the drain. */
#define STALL_SLEEP_US 50
#define MAX_STALLS 20000

uint64_t engine_now(const struct capture *capture)
{
	return clock_monotonic() - (uint64_t)capture->clock_offset;
}

static void drain_until(struct capture *capture, uint64_t until)
{
	uint64_t before = capture->position;
	uint64_t reached =
		rings_drain(programs_rings(capture->programs), until, decode_record, capture);

	capture->position = MAX(before, reached);
	if (capture->active->len)
		capture->last_hit_at = capture->position;
	budget_charge(capture, capture->position - before);
}

void engine_drain(struct capture *capture)
{
	drain_until(capture, engine_now(capture));
}

void engine_drain_to(struct capture *capture, uint64_t until)
{
	drain_until(capture, until);
	for (int stalls = 0; capture->position < until && stalls < MAX_STALLS; stalls++) {
		g_usleep(STALL_SLEEP_US);
		drain_until(capture, until);
	}
}

void engine_catch_up(struct capture *capture)
{
	engine_drain_to(capture, engine_now(capture));
}

void engine_settle(struct capture *capture)
{
	g_autoptr(GPtrArray) units = NULL;

	if (capture->switching->len) {
		units = capture->switching;
		capture->switching = g_ptr_array_new();
	}
	budget_charge_sites(capture, armory_commit(capture->armory));
	if (!units)
		return;
	/* A site that the kernel refused shows only in a second pass. */
	armory_commit(capture->armory);
	engine_catch_up(capture);
	units_switch(capture, units);
	armory_commit(capture->armory);
}

void engine_fail(struct capture *capture, GError *error)
{
	if (capture->error)
		g_error_free(error);
	else
		capture->error = error;
}

bool engine_stopped(struct capture *capture)
{
	const struct capture_options *options = &capture->options;

	if (!capture->error && !capture->outlet.started && options->cancelled &&
	    options->cancelled(options->data))
		capture->error =
			g_error_new(SPENT_ERROR, ERROR_SYSTEM, "interrupted while attaching");
	return capture->error != NULL;
}

void engine_warn(struct capture *capture, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (capture->options.warn)
		capture->options.warn(capture->options.data, text);
}
