/* Step 1 of the planner: the site that stands for a function's entry. */
#pragma once

#include "binary/x86_64/body.h"

/* Sets `entry`, `repeats`, `late` and `refusal`; `leaf` must be set before. */
void entry_place(struct code_function *function, const struct body *body, enum placement placement);
/* Sets `gates`, once the entry and the exits are placed. */
void entry_place_gates(struct code_function *function, const struct body *body);
