/* Functions that end other than by their own last `ret`. Each call of one lasts 2 ms or more. */
#include "assembly.h"
#include "bounds.h"

#define NAP_US 2000

static volatile long sink;

TRACED long nap(long i)
{
	usleep(NAP_US);
	return i + sink;
}

long (*volatile next)(long) = nap;

TRACED long direct(long i)
{
	return nap(i + 1);
}

TRACED long chained(long i)
{
	return direct(i * 2);
}

TRACED long indirect(long i)
{
	return next(i + 2);
}

TRACED int through_plt(long i)
{
	return usleep(NAP_US + i);
}

ASSEMBLY(conditional, "test $1, %dil; jnz nap; push %rdi; .cfi_adjust_cfa_offset 8; call nap;"
		      "pop %rdi; .cfi_adjust_cfa_offset -8; ret");

/* Its indirect jump stays inside it, though nothing is on its stack at the time. */
TRACED long jump_table(long i)
{
	switch (i % 7) {
	case 0:
		return nap(i);
	case 1:
		return nap(i) * 3;
	case 2:
		return nap(sink) + i;
	case 3:
		return next(i);
	case 4:
		sink = i;
		return nap(4) - 1;
	case 5:
		return nap(5) ^ sink;
	default:
		return direct(i);
	}
}

TRACED long computed_goto(long i)
{
	static void *const volatile labels[] = { &&even, &&odd };

	goto *labels[i % 2];
even:
	return nap(i) + 1;
odd:
	return nap(i) * 5;
}

__attribute__((cold)) TRACED long rarely(long i)
{
	return nap(i) + 1;
}

TRACED long split(long i)
{
	if (i % 3 == 0)
		return rarely(i) * sink + i;
	return nap(i) + 2;
}

/* From two call sites. */
#define REPEAT(function) \
	static void repeat_##function(void) \
	{ \
		long sum = 0; \
\
		for (long i = 0; i < 37; i++) { \
			before(); \
			sum += function(i); \
			after(); \
		} \
		for (long i = 0; i < 6 + (sink < 0); i++) { \
			before(); \
			sum ^= function(i); \
			after(); \
		} \
		printf("sum %ld\n", sum); \
	}

REPEAT(direct)
REPEAT(chained)
REPEAT(indirect)
REPEAT(through_plt)
REPEAT(conditional)
REPEAT(jump_table)
REPEAT(computed_goto)
REPEAT(split)

SCENARIOS({ "direct", repeat_direct }, { "chained", repeat_chained },
	  { "indirect", repeat_indirect }, { "through_plt", repeat_through_plt },
	  { "conditional", repeat_conditional }, { "jump_table", repeat_jump_table },
	  { "computed_goto", repeat_computed_goto }, { "split", repeat_split })
