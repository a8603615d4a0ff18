/* A sink that drops everything. */
#pragma once

#include "model/sink.h"

struct sink *sink_discard(void);
