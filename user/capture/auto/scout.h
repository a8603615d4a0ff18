/*
 * --auto and --under: finds what to trace, and says at the end where the samples fell.
 *
 * Create a scout before capture_start(), and give that the options that it has completed. Then step
 * it with the capture, and finish it just before the capture. Destroy it after the capture.
 */
#pragma once

#include "capture/capture.h"

struct scout;

/*
 * With `options->scope`, it adds what those functions call, `depth` calls deep; without, whatever
 * explains the target's time. It samples an attached target for a second or two.
 */
struct scout *scout_create(struct capture_options *options, unsigned depth, GError **error);
void scout_destroy(struct scout *scout);

/* The selectors that it has chosen, as strings. */
const GPtrArray *scout_selectors(const struct scout *scout);
void scout_step(struct scout *scout, struct capture *capture);
/* Gives the sink its notes. */
void scout_finish(struct scout *scout, const struct capture *capture);
