/* Steps 2 and 3 of the planner: sites such that every return has just passed exactly one. */
#pragma once

#include "binary/x86_64/body.h"

/* Appends struct code_site. False if some return cannot be seen. */
bool exits_place(GArray *sites, const struct body *body, enum placement placement);
