// `outer` is left by exceptions: in 20 of its 41 calls, unless a scenario says otherwise.
#include <stdexcept>
#include <string>

#include "bounds.h"

static int caught;

extern "C" {

TRACED void tidy()
{
	work();
}

TRACED void raise_if(bool failing)
{
	work();
	if (failing)
		throw std::runtime_error("failing");
}

TRACED void parse_if(bool failing)
{
	work();
	caught += std::stoi(failing ? "no number" : "0");
}

struct guard {
	~guard()
	{
		tidy();
	}
};

TRACED void guarded(bool failing)
{
	guard held;

	raise_if(failing);
}

TRACED void rethrows(bool failing)
{
	try {
		raise_if(failing);
	} catch (...) {
		tidy();
		throw;
	}
}

TRACED void absorbs(bool failing)
{
	try {
		raise_if(failing);
	} catch (const std::exception &) {
		tidy();
	}
	work();
}

TRACED void outer(void (*inner)(bool), bool failing)
{
	inner(failing);
	KEEP();
}
}

template <void (*inner)(bool)> static void repeat()
{
	for (int i = 0; i < 41; i++) {
		before();
		try {
			outer(inner, i % 2);
		} catch (const std::exception &) {
			caught++;
		}
		after();
	}
	printf("caught %d\n", caught);
}

SCENARIOS({ "plain", repeat<raise_if> }, { "library", repeat<parse_if> },
	  { "destructor", repeat<guarded> }, { "rethrow", repeat<rethrows> },
	  { "absorbed", repeat<absorbs> })
