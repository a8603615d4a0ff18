#include "cli/target.h"

#include "api/session.h"
#include "cli/cli.h"
#include "model/error.h"
#include "model/units.h"

#define DEFAULT_DEPTH 2
#define GREATEST_DEPTH 100
#define LEAST_BUFFER (UINT64_C(4) << 10)
#define GREATEST_BUFFER (UINT64_C(1) << 30)

static void add_options(struct target *target, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &target->pid_lists,
		  "Attach to these processes", "PID[,PID...]" },
		{ "follow", 0, 0, G_OPTION_ARG_NONE, &target->follow,
		  "Also trace their children, present and future", NULL },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &target->cgroup,
		  "Attach to the processes of a control group", "PATH" },
		{ "region", 'r', 0, G_OPTION_ARG_FILENAME_ARRAY, &target->include,
		  "Trace what matches; may be repeated", "[MODULE:]GLOB" },
		{ "exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &target->exclude,
		  "Leave out what matches; may be repeated", "[MODULE:]GLOB" },
		{ "auto", 0, 0, G_OPTION_ARG_NONE, &target->automatic,
		  "Sample the target, and trace what explains its time (default when attached)",
		  NULL },
		{ "under", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &target->under,
		  "Trace a function and what it calls, counted only inside it", "[MODULE:]GLOB" },
		{ "depth", 0, 0, G_OPTION_ARG_FILENAME, &target->depth,
		  "How many calls deep --under goes (default: 2)", "N" },
		{ "duration", 'd', 0, G_OPTION_ARG_FILENAME, &target->duration,
		  "Stop tracing after this long, such as 10s", "TIME" },
		{ "max-overhead", 0, 0, G_OPTION_ARG_FILENAME, &target->max_overhead,
		  "What probes may take from a thread (attached: 5%, launched: off)", "5%|off" },
		{ "cpu-time", 0, 0, G_OPTION_ARG_NONE, &target->cpu_time,
		  "Split time into on a CPU, waiting for one, and blocked", NULL },
		{ "buffer-size", 0, 0, G_OPTION_ARG_FILENAME, &target->buffer_size,
		  "The size of each ring buffer, such as 16M", "SIZE" },
		{ "exact-sites", 0, 0, G_OPTION_ARG_NONE, &target->exact_sites,
		  "Keep probes on the true boundaries of functions", NULL },
		CLI_DEBUGINFOD_OPTION(&target->debuginfod),
		G_OPTION_ENTRY_NULL,
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool parse_pid(const char *text, pid_t *pid, GError **error)
{
	g_autofree char *digits = g_strstrip(g_strdup(text));
	guint64 number;

	if (!g_ascii_string_to_unsigned(digits, 10, 1, G_MAXINT32, &number, NULL))
		return fail(error, ERROR_USAGE,
			    "'%s' is not a process id\n  `pidof NAME` finds one by name", text);
	*pid = (pid_t)number;
	return true;
}

static bool has_pid(const GArray *pids, pid_t pid)
{
	for (guint i = 0; i < pids->len; i++)
		if (g_array_index(pids, pid_t, i) == pid)
			return true;
	return false;
}

/* Takes what pidof and pgrep print, too. */
static bool add_pids(GArray *pids, char *const *lists, GError **error)
{
	for (; *lists; lists++) {
		g_auto(GStrv) words = g_strsplit_set(*lists, ", \t\r\n", -1);

		for (char **word = words; *word; word++) {
			pid_t pid;

			if (!**word)
				continue;
			if (!parse_pid(*word, &pid, error))
				return false;
			if (!has_pid(pids, pid))
				g_array_append_val(pids, pid);
		}
	}
	return true;
}

/* `rest` are the words that are no options: further ids, as in `-p $(pidof nginx)`. */
static bool check_processes(struct target *target, char *const *rest, GError **error)
{
	int ways = !!target->pid_lists + !!target->cgroup + !!target->command;

	if (*rest && !(target->pid_lists && g_ascii_isdigit(**rest)))
		return fail(error, ERROR_USAGE,
			    "unexpected argument '%s'\n"
			    "  a command goes after --, and a pattern after -r, in quotes",
			    *rest);
	if (ways != 1)
		return fail(error, ERROR_USAGE, "%s: give -p PID, --cgroup PATH or -- COMMAND",
			    ways ? "more than one target" : "no target");
	if (target->command && !*target->command)
		return fail(error, ERROR_USAGE, "no command follows --");
	if (!target->pid_lists)
		return true;
	if (!add_pids(target->pids, target->pid_lists, error) ||
	    !add_pids(target->pids, rest, error))
		return false;
	return target->pids->len || fail(error, ERROR_USAGE, "-p was given no process id");
}

static bool check_duration(struct target *target, GError **error)
{
	if (!target->duration)
		return true;
	if (!parse_duration(target->duration, &target->duration_ns, error))
		return false;
	return target->duration_ns || fail(error, ERROR_USAGE, "-d must be longer than zero");
}

static bool check_budget(struct target *target, GError **error)
{
	double *share = &target->capture.max_overhead;

	if (!target->max_overhead) {
		*share = target->command && !target->automatic ? 0 : ATTACHED_BUDGET;
		return true;
	}
	if (g_ascii_strcasecmp(g_strstrip(target->max_overhead), "off") == 0)
		return true;
	if (!parse_percent(target->max_overhead, share, error))
		return false;
	if (*share > 0 && *share <= 1)
		return true;
	return fail(error, ERROR_USAGE,
		    "--max-overhead must be above 0%% and at most 100%%, or off for no limit");
}

static bool check_buffer(struct target *target, GError **error)
{
	uint64_t size;

	if (!target->buffer_size)
		return true;
	if (!parse_size(target->buffer_size, &size, error))
		return false;
	if (size < LEAST_BUFFER || size > GREATEST_BUFFER)
		return fail(error, ERROR_USAGE, "--buffer-size must be from 4K to 1G");
	/* The kernel takes only powers of two. */
	target->capture.buffer_size = (size_t)1 << g_bit_storage(size - 1);
	return true;
}

static bool check_scouting(struct target *target, GError **error)
{
	guint64 depth = DEFAULT_DEPTH;

	if (target->depth && !target->under)
		return fail(error, ERROR_USAGE, "--depth goes with --under");
	if (target->automatic && target->under)
		return fail(error, ERROR_USAGE,
			    "--auto and --under each choose what to trace: give one");
	if (target->depth && !g_ascii_string_to_unsigned(g_strstrip(target->depth), 10, 0,
							 GREATEST_DEPTH, &depth, NULL))
		return fail(error, ERROR_USAGE, "--depth must be a number from 0 to %d",
			    GREATEST_DEPTH);
	target->call_depth = (unsigned)depth;
	target->scouted = target->automatic || target->under ||
			  (!target->command && !target->include && !target->rules.presets &&
			   !target->rules.texts);
	if (!target->under)
		return true;

	g_autoptr(GStrvBuilder) all = g_strv_builder_new();

	g_strv_builder_addv(all, (const char **)target->under);
	if (target->include)
		g_strv_builder_addv(all, (const char **)target->include);
	g_strfreev(target->include);
	target->include = g_strv_builder_end(all);
	return true;
}

/* The command's own words must not be read as our options. */
static void split_command(struct target *target, int *argc, char **argv)
{
	for (int i = 1; i < *argc; i++) {
		if (g_str_equal(argv[i], "--")) {
			target->command = &argv[i + 1];
			*argc = i;
			return;
		}
	}
}

bool target_parse(struct target *target, GOptionContext *context, int argc, char **argv,
		  GError **error)
{
	target->pids = g_array_new(false, false, sizeof(pid_t));
	add_options(target, context);
	rule_options_add(&target->rules, context);
	split_command(target, &argc, argv);
	if (!cli_parse(context, &argc, &argv, error))
		return false;
	argv[argc] = NULL;
	if (!check_processes(target, argv + 1, error) || !check_scouting(target, error))
		return false;
	target->capture = (struct capture_options){
		.pids = (const pid_t *)target->pids->data,
		.pid_count = target->pids->len,
		.cgroup = target->cgroup,
		.follow = target->follow,
		.include = target->include,
		.exclude = target->exclude,
		.scope = target->under,
		.cpu_time = target->cpu_time,
		.exact_sites = target->exact_sites,
		.debuginfod = target->debuginfod,
	};
	return check_duration(target, error) && check_budget(target, error) &&
	       check_buffer(target, error) &&
	       rule_options_apply(&target->rules, target->command && !target->include,
				  &target->capture, error);
}

void target_deinit(struct target *target)
{
	rule_options_deinit(&target->rules);
	g_strfreev(target->pid_lists);
	g_strfreev(target->include);
	g_strfreev(target->exclude);
	g_strfreev(target->under);
	g_free(target->depth);
	g_free(target->cgroup);
	g_free(target->duration);
	g_free(target->max_overhead);
	g_free(target->buffer_size);
	g_clear_pointer(&target->pids, g_array_unref);
}
