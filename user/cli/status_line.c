#include "cli/status_line.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "model/units.h"

#define INTERVAL_NS (250 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"
/* A line that wrapped could not be erased. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

/* Not from the background, nor after Ctrl-S: a tracer that waits loses events. */
static bool may_draw(void)
{
	struct pollfd terminal = { .fd = STDERR_FILENO, .events = POLLOUT };
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return (foreground < 0 || foreground == getpgrp()) && poll(&terminal, 1, 0) == 1;
}

void status_line_update(struct status_line *line, const struct progress *progress)
{
	if (!line->enabled || progress->time_ns < line->shown.time_ns + INTERVAL_NS)
		return;

	double seconds = (double)(progress->time_ns - line->shown.time_ns) / NS_PER_S;
	uint64_t rate = (uint64_t)((double)(progress->recorded - line->shown.recorded) / seconds);

	line->shown = *progress;
	if (!may_draw())
		return;
	fprintf(stderr, ERASE_LINE WRAP_OFF "%.1f s   %s events/s   %s lost   overhead %s" WRAP_ON,
		(double)progress->time_ns / NS_PER_S, format_count(rate).text,
		format_count(progress->lost).text, format_percent(progress->overhead).text);
	line->drawn = true;
}

void status_line_clear(struct status_line *line)
{
	if (line->drawn)
		fputs(ERASE_LINE, stderr);
	line->drawn = false;
}
