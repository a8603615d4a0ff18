/*
 * How often a function is called, from a stretch in which probes took nearly all of the time, so
 * that what was left cannot be found by subtracting their cost. The calls of cooler functions,
 * whose rates are known, cut the stretch into segments. Slowing the target changes how long a
 * segment takes, but hardly what is in it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pace {
	double rate;	/* in calls for each unit of net time; 0 if not known */
	uint32_t until; /* its calls from this place in the log on are missing */
	bool paced;	/* its segments gave another function its rate */
	uint32_t segments, found;
};

struct logged_call {
	struct pace *pace;
	uint32_t thread, place;
};

/* Puts a log of struct logged_call in the order that pacing_rate() needs. */
void pacing_sort(GArray *log);
/* From the functions with a rate that the log holds for longer. 0 if they show too little. */
double pacing_rate(const GArray *log, const struct pace *pace);
