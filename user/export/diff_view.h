/* A diff, for people and as JSON. Errors stay in the stream. */
#pragma once

#include "analysis/diff.h"
#include "export/table.h"

void diff_write_table(FILE *out, const struct diff *diff, const struct table_options *options);
void diff_write_json(FILE *out, const struct diff *diff);
