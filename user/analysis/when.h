/* Finds the moment of a run that a person means: an offset, or a time pasted from a log. */
#pragma once

#include "analysis/profile.h"

struct when {
	uint64_t time_ns;
	uint64_t resolution_ns; /* a stamp in whole seconds stands for any moment of that second */
};

/*
 * Uses the anchors and the progress of `run`. An unreadable or ambiguous time, or one outside the
 * run, is an error that gives the run's range. docs/questions.md lists the forms.
 */
bool when_parse(const char *text, const struct profile *run, struct when *when, GError **error);
