/* The probes that are no region's, and that keep the others right. */
#pragma once

#include "plan/plan.h"

/* Adds to the plan's control unit where exceptions and long jumps land and stacks are switched. */
void plan_control(struct plan *plan, struct module *module);
/* Adds to the plan's loader unit where this dynamic loader reports new libraries. */
void plan_loader(struct plan *plan, struct module *module);
