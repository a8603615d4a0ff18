/* The files of presets/, which tools/presets.mk turns into the lines of this table. */
#include "plan/rules/rule_set.h"

const struct preset *builtin_presets(void)
{
	static const struct preset presets[] = {
#include "presets.inc"
		{ NULL, NULL },
	};

	return presets;
}
