/* Turns the scheduler's records of a thread into EVENT_CPU. */
#pragma once

#include "capture/engine.h"

void schedule_decode(struct capture *capture, const struct schedule_record *report);
