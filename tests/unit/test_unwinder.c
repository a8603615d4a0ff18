/* Walks of this program's own stack, against those of libgcc's unwinder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "capture/auto/atlas.h"
#include "process/process.h"

static uint8_t copy[SNAPSHOT_BYTES];
static struct snapshot snapshot;
static void *expected[WALK_LIMIT];
static int expected_count;

static G_GNUC_NO_INLINE void take_snapshot(int signal G_GNUC_UNUSED)
{
	static const int order[PERF_REGISTERS] = {
		REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	uint64_t words[PERF_REGISTERS];
	ucontext_t context = { 0 };

	getcontext(&context);
	for (int i = 0; i < PERF_REGISTERS; i++)
		words[i] = (uint64_t)context.uc_mcontext.gregs[order[i]];
	snapshot.pid = snapshot.tid = getpid();
	registers_from_perf(&snapshot.registers, words);
	snapshot.stack = (struct stack_copy){ registers_sp(&snapshot.registers), copy, 0 };
	snapshot.stack.size =
		process_read_some(getpid(), snapshot.stack.address, copy, sizeof(copy));
	expected_count = backtrace(expected, WALK_LIMIT);
}

/* Through libc, and through a frame whose address takes an expression to find. */
static G_GNUC_NO_INLINE int compare_and_signal(const void *left, const void *right G_GNUC_UNUSED)
{
	_Alignas(256) volatile char aligned[1] = { 0 };
	volatile char *sized = g_alloca(*(const size_t *)left);

	sized[0] = aligned[0];
	raise(SIGUSR1);
	return sized[0];
}

static void snapshot_in_a_handler(void)
{
	size_t sizes[] = { 100, 100 };

	backtrace(expected, 1);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = take_snapshot }, NULL);
	qsort(sizes, 2, sizeof(*sizes), compare_and_signal);
}

static void agrees_with_libgcc(void **state G_GNUC_UNUSED)
{
	struct atlas *atlas = atlas_create(false);
	struct walk walk;
	int next = 0, ours = 0;

	snapshot_in_a_handler();
	atlas_walk(atlas, &snapshot, &walk);
	assert_true(walk.sound);
	for (size_t i = 0; i < walk.count; i++) {
		const struct walked_frame *frame = &walk.frames[i];

		while (next < expected_count && (uintptr_t)expected[next] != frame->return_address)
			next++;
		assert_true(next++ < expected_count);
		ours += frame->place->address + frame->bias == (uintptr_t)compare_and_signal;
	}
	assert_int_equal(ours, 1);
	/* It leaves out the signal's trampoline, and what starts the program. */
	assert_in_range(expected_count - (int)walk.count, 2, 6);
	atlas_destroy(atlas);
}

static void survives_any_stack(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct atlas *atlas = atlas_create(false);
	struct walk walk;

	for (int round = 0; round < 200; round++) {
		snapshot_in_a_handler();

		int words = (int)(snapshot.stack.size / 8);

		for (int i = 0; i < round; i++)
			memmove(copy + 8L * g_rand_int_range(random, 0, words),
				copy + 8L * g_rand_int_range(random, 0, words), 8);
		snapshot.stack.size = (size_t)g_rand_int_range(random, 0, words * 8);
		atlas_walk(atlas, &snapshot, &walk);
		assert_in_range(walk.count, 1, WALK_LIMIT);
	}
	atlas_destroy(atlas);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_libgcc),
		cmocka_unit_test(survives_any_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
