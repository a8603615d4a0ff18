/* The few names that come closest to a mistyped one. */
#pragma once

#include <glib.h>

#define NEAR_NAMES 3

struct near_names {
	const char *wanted; /* borrowed */
	char *names[NEAR_NAMES];
	size_t distances[NEAR_NAMES];
};

/* Keeps a copy of `name` if `spelling`, which is it or a piece of it, is among the closest. */
void near_names_offer(struct near_names *near, const char *name, const char *spelling);
/* "did you mean a, b or c?", or NULL if nothing came close. The caller frees it. */
char *near_names_question(const struct near_names *near);
void near_names_deinit(struct near_names *near);
