/* The JSON summary, as docs/summary.schema.json defines it. Errors stay in the stream. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"

/* With a line for each row or, if `one_line`, all on one. Ends with a newline. */
void json_write_summary(FILE *out, const struct profile *profile, bool one_line);
