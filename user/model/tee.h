/* A sink that passes everything to two others, which it borrows. */
#pragma once

#include "model/sink.h"

struct tee {
	struct sink sink;
	struct sink *first, *second;
};

struct sink *tee_init(struct tee *tee, struct sink *first, struct sink *second);
