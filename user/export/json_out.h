/* Writes JSON as it goes, so that a large document takes no memory. Errors stay in the stream. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json_out {
	FILE *stream;
	int line_depth; /* members nested up to this deep get a line each */
	int depth;
	bool started; /* the current object or array has a member */
};

/* A JSON string, with invalid UTF-8 replaced. The caller frees it. */
char *json_quote(const char *bytes);

/* `name` is NULL in an array and at the top. `bracket` is one of {, [, } and ]. */
void json_open(struct json_out *json, const char *name, char bracket);
void json_close(struct json_out *json, char bracket);

void json_string(struct json_out *json, const char *name, const char *bytes); /* or null */
/* An array of the strings up to a NULL. `list` may be NULL too. */
void json_strings(struct json_out *json, const char *name, char *const *list);
void json_flag(struct json_out *json, const char *name, bool value);
void json_integer(struct json_out *json, const char *name, __int128 value);
void json_real(struct json_out *json, const char *name, double value);
/* The integer if it is `known`, and otherwise null. */
void json_known(struct json_out *json, const char *name, bool known, __int128 value);
