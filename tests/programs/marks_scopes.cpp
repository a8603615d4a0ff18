// Scoped markers in templates, inline functions and lambdas, left by exceptions.
#include <spent/mark.h>

#include <stdexcept>

#include "target.h"

template <typename T> TRACED void thrower(T number)
{
	SPENT_SCOPE("thrower");
	if (number % 2)
		throw std::runtime_error("odd");
}

inline void attempt(int number)
{
	SPENT_SCOPE("attempt");
	try {
		SPENT_SCOPE("try");
		thrower(number);
		thrower(static_cast<long>(number));
	} catch (const std::exception &) {
		[] { SPENT_SCOPE("handler"); }();
	}
}

int main()
{
	gate();
	for (int i = 0; i < 7; i++)
		attempt(i);
	return 0;
}
