#include "cli/meter.h"

#include <stdio.h>
#include <unistd.h>

#include "model/units.h"

#define PROGRESS_AFTER_US G_USEC_PER_SEC
#define PROGRESS_PERIOD_US (G_USEC_PER_SEC / 5)

struct meter {
	int64_t next_us;
	bool drawn;
};

static void show_progress(void *data, double share)
{
	struct meter *meter = data;
	int64_t now_us = g_get_monotonic_time();

	if (now_us < meter->next_us)
		return;
	fprintf(stderr, "\rspent: reading, %s\033[K", format_percent(share).text);
	*meter = (struct meter){ now_us + PROGRESS_PERIOD_US, true };
}

struct profile *meter_replay(struct source *source, const struct builder_options *options,
			     bool quick, GError **error)
{
	struct meter meter = { .next_us = g_get_monotonic_time() + PROGRESS_AFTER_US };
	const struct replay_options replay = {
		.stop_after_window = quick,
		.advance = isatty(STDERR_FILENO) ? show_progress : NULL,
		.data = &meter,
	};
	struct profile *profile = source_replay(source, options, replay, error);

	if (meter.drawn)
		fputs("\r\033[K", stderr);
	return profile;
}
