/*
 * The terminal of `spent top`, and the only user of ncurses. While it is open, what goes to
 * standard error is held back: the newest message shows on the screen, and all come out at the end.
 */
#pragma once

#include "cli/top_lines.h"

enum top_key {
	TOP_KEY_NONE = -1,
	/* Other keys are their characters. */
	TOP_KEY_DRILL = -2,
	TOP_KEY_BACK = -3,
	TOP_KEY_REDRAW = -4, /* the selection has moved, or the terminal has changed */
};

struct top_heading {
	const char *title, *numbers, *message; /* untrusted */
	bool alarming;			       /* the numbers */
};

struct top_screen;

/* Fails, before anything is traced, if there is no terminal that can show the view. */
bool top_screen_check(GError **error);
struct top_screen *top_screen_open(GError **error);
void top_screen_close(struct top_screen *screen);

/* A key or an enum top_key. It moves the selection itself. */
int top_screen_key(struct top_screen *screen);
/* Whether the terminal takes output now: a tracer that waits for it loses events. */
bool top_screen_is_ready(void);
/* `lines` may be NULL. With `afresh`, it also wipes what others have printed. */
void top_screen_draw(struct top_screen *screen, const struct top_heading *heading,
		     const struct top_lines *lines, bool afresh);
/* Among the `lines` that were last drawn, or NULL. */
const struct top_line *top_screen_selected(const struct top_screen *screen,
					   const struct top_lines *lines);
/* The newest message since the last call, on one line, or NULL. The caller frees it. */
char *top_screen_news(struct top_screen *screen);
