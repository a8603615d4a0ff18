/* The JSON summary, as docs/summary.schema.json defines it. Errors stay in the stream. */
#pragma once

#include <stdio.h>

#include "analysis/profile.h"
#include "export/json_out.h"

/* With a line for each row or, if `one_line`, all on one. Ends with a newline. */
void json_write_summary(FILE *out, const struct profile *profile, bool one_line);

/* The same members inside an object that the caller opens and closes, and may add to. */
void json_summary_members(struct json_out *json, const struct profile *profile);
/* The members about the run as a whole. */
void json_run_members(struct json_out *json, const struct profile *profile);
/* The fields that say which region a row is of. */
void json_region_members(struct json_out *json, const struct region *region);
void json_write_tree(struct json_out *json, const struct profile *profile);
