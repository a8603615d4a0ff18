/* Estimates how many calls of one region were missed while it was paused. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/event.h"

/* Watched time, and the calls seen in it. */
struct evidence {
	double calls, wall_ns, net_ns;
	enum window_clock clock;
};

/* All zero is a region that has been watched since time zero. */
struct sampler {
	uint64_t calls; /* the owner adds those seen; these are since the last WATCH */
	bool paused;
	uint64_t since_ns, since_stolen_ns; /* of the last change */
	uint64_t watched_at_ns;		    /* regions that are sampled together share this */
	uint64_t paused_ns;

	double gap_ns; /* the net length of the gap before `window` */
	struct evidence window;
	double window_share; /* how much of that window counts */
	double pool_gap_ns;  /* gaps that wait for enough evidence */
	struct evidence pool, previous;
	bool previous_follows_gap;
	double seen, unseen;
	double guessed; /* of the unseen */
};

struct moment {
	uint64_t time_ns, stolen_ns;
};

/* Only the time from `from_ns` to `to_ns` counts. */
void sampler_switch(struct sampler *sampler, bool paused, struct moment now, uint64_t from_ns,
		    uint64_t to_ns);
/* Replaces the net length of the window that has just ended. */
void sampler_correct(struct sampler *sampler, uint64_t net_ns, enum window_clock clock);
/* Forgets all but whether it is paused. */
void sampler_restart(struct sampler *sampler, struct moment now);

struct sampling {
	double coverage;
	double factor; /* all calls over those seen */
	uint64_t schedule;
	bool rough;
};

struct sampling sampler_result(struct sampler sampler, struct moment now, uint64_t from_ns,
			       uint64_t to_ns);
