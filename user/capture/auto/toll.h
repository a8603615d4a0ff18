/* Charges what sampling costs a thread to its budget, and so to the overhead of the run. */
#pragma once

#include "capture/auto/snapshot.h"
#include "capture/capture.h"

struct toll;

struct toll *toll_create(void);
void toll_destroy(struct toll *toll);

/* For this sample, and for its thread's context switches since the previous one. */
void toll_charge(struct toll *toll, struct capture *capture, const struct snapshot *sample);
