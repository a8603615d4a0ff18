/*
 * The words, strings and symbols of a text in the region language. After the first mistake nothing
 * more matches and later mistakes are ignored, so a parser need not check each step.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct scanner {
	const char *origin; /* a file's name, or how the text was given */
	const char *text;   /* valid UTF-8, with \n ending its lines */
	const char *at;
	GError *error; /* the scanner's user takes it */
	/* Where counting lines has got to. */
	const char *counted;
	unsigned line;
};

/* Skips spaces and comments, and returns what comes next: "" after a mistake. */
const char *scan_next(struct scanner *scanner);
/* Each takes its argument if that comes next. */
bool scan_symbol(struct scanner *scanner, const char *symbol);
bool scan_keyword(struct scanner *scanner, const char *word);
/* Each is NULL or false if something else comes next. The caller frees a result. */
char *scan_word(struct scanner *scanner);
char *scan_string(struct scanner *scanner);
bool scan_number(struct scanner *scanner, int64_t *number);
/* A selector: a string, or all up to a comma, a closing parenthesis or, unless `enclosed`, a space.
 */
char *scan_selector(struct scanner *scanner, bool enclosed);

/* "app.spent:3:14". The caller frees it. */
char *scan_position(struct scanner *scanner, const char *at);
/* The message has the position, the cause, and the line with a mark under `at`. */
void scan_fail(struct scanner *scanner, const char *at, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
/* Fails with "expected WHAT, found ...". */
void scan_expected(struct scanner *scanner, const char *what);
/* Like scan_symbol(), but fails if it is not there. */
void scan_require(struct scanner *scanner, const char *symbol);
