/* Reads a JSON summary, which is untrusted, back into a profile. */
#pragma once

#include "analysis/profile.h"

#define MAX_SUMMARY_SIZE (1u << 30)

/* `name` is for messages. */
struct profile *summary_parse(const char *text, size_t size, const char *name, GError **error);
