/*
 * How often a function is called, from a stretch in which probes took nearly all of the time, so
 * that what was left cannot be found by subtracting their cost. The calls of cooler functions,
 * whose rates are known, cut the stretch into segments. Slowing the target changes how long a
 * segment takes, but hardly what is in it. The exception is an event loop, which then does more in
 * a turn; the most frequent of the cooler functions shows by how much.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What one function's calls cut the log into. */
struct cuts {
	/* From its call to the next of any pacer, and the calls that are sought in those. */
	uint32_t segments, found;
	/* From its call to its next; those that held too much; the calls of the beat in all. */
	uint32_t periods, swollen, beats;
	uint32_t thread, beats_before; /* at its latest call; thread 0 before its first */
};

struct pace {
	double rate;	/* in calls for each unit of net time; 0 if not known */
	uint32_t until; /* its calls from this place in the log on are missing */
	bool paced;	/* its segments gave another function its rate */
	struct cuts cuts;
};

struct logged_call {
	struct pace *pace;
	uint32_t thread, place;
};

/* Puts a log of struct logged_call in the order that pacing_rate() needs. */
void pacing_sort(GArray *log);
/*
 * From the pacers: functions with a rate that the log holds for longer. 0 if they show too little.
 * `beat` is the most frequent of those whose rate was timed, or NULL.
 */
double pacing_rate(const GArray *log, const struct pace *pace, const struct pace *beat);
