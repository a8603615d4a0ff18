/* Runs rules in a capture: gives it their taps, and turns the hits into events. */
#pragma once

#include "capture/taps.h"
#include "plan/rules/rule_set.h"

struct interpreter;

/* Borrows `rules`. Destroy the capture first. */
struct interpreter *interpreter_create(const struct rule_set *rules);
void interpreter_destroy(struct interpreter *interpreter);

/* For `capture_options.taps`. */
const struct tap_client *interpreter_client(struct interpreter *interpreter);
