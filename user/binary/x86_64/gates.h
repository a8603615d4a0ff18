/* An entry made of several sites, placed so that short calls begin and end on one probe. */
#pragma once

#include "binary/x86_64/body.h"

/*
 * Appends sites of which each call passes exactly one, within a few dozen plain instructions of
 * its start, and of which some are in `exits` too. Appends none if there are no such sites.
 */
void gates_place(GArray *sites, const struct body *body, const GArray *exits);
