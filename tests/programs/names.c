/* One C function under several symbols, and several under one name. Link with names_twin.c. */
#include <stdlib.h>
#include <string.h>

#include "target.h"

int call_other_twin(int number);

static volatile int sink;

static TRACED int twin(int number)
{
	return number + sink;
}

TRACED int original(int number)
{
	return number * 3 + sink;
}

int nickname(int number) __attribute__((alias("original")));

/* GCC makes a copy for each constant. */
static __attribute__((noinline)) int scaled(int number, int mode)
{
	for (int i = 0; i < mode; i++)
		sink += mode == 2 ? number * number : number / mode;
	return sink;
}

static __attribute__((noinline, cold)) void complain(int number)
{
	fprintf(stderr, "odd: %d\n", number);
}

/* GCC splits off all but the test, and moves the complaint to a cold part. */
int guarded(int number)
{
	if (number & 1)
		return 0;
	for (int i = 0; i < number % 5; i++) {
		if (sink == -12345) {
			complain(number);
			complain(i);
		}
		sink += rand() % 2 + rand() % 3 + rand() % 5 + rand() % 7 + rand() % 11;
	}
	return rand() % 2 + rand() % 3;
}

static int pick_slow(int number)
{
	return number + sink;
}

static int pick_fast(int number)
{
	return number - sink;
}

static volatile int fast = 1;

static __attribute__((used)) int (*resolve_pick(void))(int)
{
	return fast ? pick_fast : pick_slow;
}

int pick(int number) __attribute__((ifunc("resolve_pick")));

static inline __attribute__((always_inline)) void vanished(void)
{
	sink++;
}

/* Inlined where it is called by name, and real for the pointer. */
static inline __attribute__((always_inline)) int sometimes(int number)
{
	return number ^ sink;
}

/* Assembly often has no size, and no unwind entry. */
__asm__(".text\n.globl sizeless\n.type sizeless, @function\n"
	"sizeless: lea 1(%rdi), %eax\nret\n"
	".type after_sizeless, @function\nafter_sizeless: ret\n.size after_sizeless, 1");
int sizeless(int number);

/* Enters the part alone. */
TRACED int via_part(int number)
{
	return guarded(number) + 1;
}

int main(void)
{
	int (*volatile indirect)(int) = guarded, (*volatile real)(int) = sometimes;
	size_t (*volatile length)(const char *) = strlen;
	long total = 0;

	gate();
	for (int i = 0; i < 7; i++)
		total += twin(i);
	for (int i = 0; i < 11; i++)
		total += call_other_twin(i);
	for (int i = 0; i < 13; i++)
		total += original(i) + nickname(i);
	for (int i = 0; i < 17; i++)
		total += scaled(i, 2) + scaled(i, 3);
	for (int i = 0; i < 19; i++)
		total += indirect(i) + via_part(2 * i);
	for (int i = 0; i < 23; i++)
		total += pick(i) + sizeless(i);
	for (int i = 0; i < 29; i++)
		total += real(i) + sometimes(i);
	for (int i = 0; i < 1009; i++)
		total += (long)length("text");
	vanished();
	printf("%ld\n", total);
	return 0;
}
