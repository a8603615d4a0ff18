#include "analysis/slicer.h"

#include "model/error.h"
#include "model/units.h"

#define LEAST_PERIOD_NS (100 * NS_PER_MS)

bool parse_interval(const char *text, uint64_t *ns, GError **error)
{
	return parse_duration(text, ns, error) &&
	       (*ns >= LEAST_PERIOD_NS ||
		fail(error, ERROR_USAGE, "--interval must be at least 100ms, not '%s'", text));
}

struct sink *slicer_init(struct slicer *slicer, uint64_t period_ns)
{
	*slicer = (struct slicer){ builder_create(NULL), period_ns, period_ns, { 0 } };
	return builder_sink(slicer->builder);
}

void slicer_deinit(struct slicer *slicer)
{
	g_clear_pointer(&slicer->builder, builder_destroy);
}

bool slicer_is_due(struct slicer *slicer, const struct progress *progress)
{
	if (progress->time_ns < slicer->due_ns)
		return false;
	slicer->due_ns = (progress->time_ns / slicer->period_ns + 1) * slicer->period_ns;
	return true;
}

struct profile *slicer_take(struct slicer *slicer)
{
	struct profile *profile = builder_snapshot(slicer->builder);
	struct progress now = profile->progress;

	builder_reset(slicer->builder);
	profile->windowed = true;
	profile->progress.recorded -= slicer->before.recorded;
	profile->progress.lost -= slicer->before.lost;
	slicer->before = now;
	return profile;
}
