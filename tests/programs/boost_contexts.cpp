// The fibers of contexts.c, on Boost.Context.
#include <boost/context/fiber.hpp>
#include <thread>
#include <vector>

#include "bounds.h"

using boost::context::fiber;

static long total;

extern "C" {

TRACED void chore(int id)
{
	work();
	total = total * 3 % 1000003 + id;
}

TRACED void stage(int id, fiber &scheduler)
{
	chore(id);
	scheduler = std::move(scheduler).resume();
	chore(id);
	KEEP();
}

TRACED void task(int id, fiber &scheduler)
{
	for (int i = 0; i < 11; i++)
		stage(id, scheduler);
	KEEP();
}

TRACED void resume(fiber &next)
{
	next = std::move(next).resume();
	KEEP();
}
}

template <bool on_new_threads> static void schedule()
{
	std::vector<fiber> fibers(3);
	auto resume_all = [&] {
		for (fiber &each : fibers)
			resume(each);
	};

	for (int id = 0; id < 3; id++)
		fibers[id] = fiber([id](fiber &&scheduler) {
			task(id, scheduler);
			return std::move(scheduler);
		});
	for (int round = 0; round < 12; round++)
		if (on_new_threads)
			std::thread(resume_all).join();
		else
			resume_all();
	printf("total %ld\n", total);
}

SCENARIOS({ "one-thread", schedule<false> }, { "migrating", schedule<true> })
