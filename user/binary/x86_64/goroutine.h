/* Where Go code keeps the pointer to its goroutine. */
#pragma once

#include "binary/x86_64/operand.h"

/* Its base is BASE_NONE if only the loader knows: in a shared library from before Go 1.18. */
struct location location_of_goroutine(struct binary *binary);
