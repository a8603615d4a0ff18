/* Why a run may have seen nothing. */
#pragma once

#include "capture/engine.h"

/* `forked` is whether the target made children during the run that were not followed. */
void advise_empty_run(struct capture *capture, bool follows, bool forked);
