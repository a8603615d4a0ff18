/* The TARGET and REGIONS options, which every command that traces takes. */
#pragma once

#include "capture/capture.h"
#include "cli/rule_options.h"

/* Start with all zero: `g_auto(Target) target = { 0 };`. */
struct target {
	/* As typed. */
	char **pid_lists, **include, **exclude, **under;
	char *cgroup, *duration, *max_overhead, *buffer_size, *depth;
	gboolean follow, automatic, cpu_time, exact_sites, debuginfod;
	struct rule_options rules;

	/* Set by target_parse(). */
	GArray *pids;
	char **command;	      /* within `argv`; NULL when attaching */
	uint64_t duration_ns; /* 0 for no limit */
	bool scouted;	      /* --auto or --under, given or by default */
	unsigned call_depth;  /* for --under */
	/* All that the options decide. A command may add to it before live_start(). */
	struct capture_options capture;
};

/* Adds these options to those of `context`, and parses the whole command line. */
bool target_parse(struct target *target, GOptionContext *context, int argc, char **argv,
		  GError **error);
void target_deinit(struct target *target);
typedef struct target Target;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_deinit)

bool parse_pid(const char *text, pid_t *pid, GError **error);
