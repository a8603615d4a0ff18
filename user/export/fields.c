#include "export/fields.h"

struct row_fields row_fields(const struct profile *profile, const struct row *row)
{
	static const struct row empty;
	const struct row *of = row ?: &empty;
	const struct tally *tally = &of->tally;
	bool calls = !row || row->region->kind <= REGION_SPAN, timed = calls && !of->counted_only;
	bool split = timed && profile->run.cpu_time && !tally->cpu_unknown, ended = tally->ended;

	return (struct row_fields){ {
		{ "calls", "Calls seen", FIELD_TOTAL, calls, tally->calls },
		{ "inclusive_ns", "Time seen, with callees", FIELD_TOTAL, timed,
		  tally->inclusive.wall_ns },
		{ "exclusive_ns", "Time seen, without traced callees", FIELD_TOTAL, timed,
		  tally->exclusive.wall_ns },
		{ "net_inclusive_ns", "Inclusive time less the cost of probes", FIELD_TOTAL, timed,
		  of->net_inclusive_ns },
		{ "net_exclusive_ns", "Exclusive time less the cost of probes", FIELD_TOTAL, timed,
		  of->net_exclusive_ns },
		{ "estimated_calls", "Calls, extrapolated if sampled", FIELD_TOTAL, calls,
		  of->estimated_calls },
		{ "estimated_inclusive_ns", "Net inclusive time, extrapolated if sampled",
		  FIELD_TOTAL, timed, of->estimated_inclusive_ns },
		{ "estimated_exclusive_ns", "Net exclusive time, extrapolated if sampled",
		  FIELD_TOTAL, timed, of->estimated_exclusive_ns },
		{ "cpu_ns", "Inclusive time on a CPU", FIELD_TOTAL, split,
		  times_cpu(tally->inclusive) },
		{ "runnable_ns", "Inclusive time waiting for a CPU", FIELD_TOTAL, split,
		  tally->inclusive.runnable_ns },
		{ "blocked_ns", "Inclusive time blocked", FIELD_TOTAL, split,
		  tally->inclusive.blocked_ns },
		{ "exclusive_blocked_ns", "Exclusive time blocked", FIELD_TOTAL, split,
		  tally->exclusive.blocked_ns },
		{ "min_ns", NULL, FIELD_STATISTIC, ended, tally->min_ns },
		{ "mean_ns", NULL, FIELD_STATISTIC, ended, tally_mean(tally) },
		{ "max_ns", NULL, FIELD_STATISTIC, ended, tally->max_ns },
		{ "stddev_ns", NULL, FIELD_STATISTIC, ended, tally_stddev(tally) },
		{ "p50_ns", NULL, FIELD_STATISTIC, ended, of->p50_ns },
		{ "p90_ns", NULL, FIELD_STATISTIC, ended, of->p90_ns },
		{ "p99_ns", NULL, FIELD_STATISTIC, ended, of->p99_ns },
		{ "open", "Calls that have not ended", FIELD_LEVEL, calls, tally->open },
		{ "unwound", "Calls that ended without returning", FIELD_TOTAL, calls,
		  tally->unwound },
		{ "unmeasured", "Calls with no known end, which add no time", FIELD_TOTAL, calls,
		  tally->unmeasured },
		{ "unmatched", "Ends of spans that had no beginning", FIELD_TOTAL,
		  calls && (!row || row->region->kind == REGION_SPAN), tally->unmatched },
		{ "counted_only", "1 if its calls are too short to time", FIELD_LEVEL, calls,
		  of->counted_only },
	} };
}

struct run_fields run_fields(const struct profile *profile)
{
	return (struct run_fields){ {
		{ "traced_ns", "The time that the numbers cover", FIELD_TOTAL, true,
		  profile->to_ns - profile->from_ns },
		{ "recorded_events", "Events recorded", FIELD_TOTAL, true,
		  profile->progress.recorded },
		{ "lost_events", "Events lost, which make counts and times too low", FIELD_TOTAL,
		  true, profile->progress.lost },
		{ "skipped_functions", "Functions that were chosen and are not traced", FIELD_LEVEL,
		  true, profile_count_notes(profile, NOTE_SKIPPED) },
		{ "blind_intervals", "Times that new code ran before its probes were in",
		  FIELD_TOTAL, true, profile_count_notes(profile, NOTE_BLIND) },
		{ "limits_reached", "Limits of the tables that were reached", FIELD_LEVEL, true,
		  __builtin_popcount(profile->limits) },
		{ "cut_short", "1 if the recording has no end", FIELD_LEVEL, true,
		  profile->cut_short },
	} };
}
