/* spent list: what can be traced, where its probes go, and at what price. */
#include <inttypes.h>
#include <stdio.h>

#include "capture/survey.h"
#include "cli/cli.h"
#include "cli/target.h"
#include "model/text.h"
#include "model/units.h"

/* A site further than this from its function is in another part, or in a tail callee. */
#define NEAR_BYTES (1 << 16)

struct listing {
	gboolean names_only;
	size_t traceable, refused;
};

static void print_price(const struct surveyed_function *function)
{
	g_autofree char *price = function->refusal ? g_strdup("-")
				 : function->least_ns == function->greatest_ns
					 ? g_strdup_printf("%.1f", function->least_ns / 1e3)
					 : g_strdup_printf("%.1f-%.1f", function->least_ns / 1e3,
							   function->greatest_ns / 1e3);

	printf("%9s  ", price);
}

static void append_sites(GString *line, const struct surveyed_function *function)
{
	const char *role = "";

	for (size_t i = 0; i < function->site_count; i++) {
		const struct surveyed_site *site = &function->sites[i];
		uint64_t offset = site->address - function->region->address;

		if (g_str_equal(role, site->role))
			g_string_append(line, ", ");
		else
			g_string_append_printf(line, "%s%s ", i ? "; " : "", site->role);
		role = site->role;
		if (offset < NEAR_BYTES)
			g_string_append_printf(line, "+0x%" PRIx64, offset);
		else
			g_string_append_printf(line, "0x%" PRIx64, site->address);
		g_string_append_printf(line, " %s%s", site->instruction, site->stepped ? "*" : "");
	}
	if (function->exits_at_callers)
		g_string_append(line, "; exit at its callers");
}

static void describe(GString *line, const struct surveyed_function *function)
{
	const struct region *region = function->region;

	g_string_printf(line, "%s  [%s+0x%" PRIx64, region->name, region->module, region->address);
	if (region->file)
		g_string_append_printf(line, ", %s:%u", region->file, region->line);
	g_string_append(line, "]  ");
	if (function->refusal)
		g_string_append_printf(line, "cannot be traced: %s", function->refusal);
	else
		append_sites(line, function);
	if (region->inlined)
		g_string_append(line, "; its inlined copies are not seen");
	for (char **alias = region->aliases; alias && *alias; alias++)
		g_string_append_printf(line, "%s%s", alias == region->aliases ? "; also " : ", ",
				       *alias);
}

/* One line a function, printed as it comes: a large library has tens of thousands. */
static void list_function(void *data, const struct surveyed_function *function)
{
	struct listing *listing = data;
	g_autoptr(GString) line = g_string_new(function->region->name);

	if (listing->names_only && function->refusal)
		return;
	if (!listing->names_only) {
		if (!listing->traceable && !listing->refused)
			puts("  µs/call  function  [where]  probes");
		print_price(function);
		describe(line, function);
	}
	*(function->refusal ? &listing->refused : &listing->traceable) += 1;

	g_autofree char *printable = text_printable(line->str);

	puts(printable);
}

static void print_totals(const struct listing *listing, bool measured)
{
	printf("\n%s can be traced", format_count(listing->traceable).text);
	if (listing->refused)
		printf(", %s cannot", format_count(listing->refused).text);
	printf(". A probe marked * is single-stepped. Prices are %s.\n",
	       measured ? "this machine's" : "typical; with sudo they are measured");
}

/* A file here, or else a program on the PATH. */
static char *find_binary(const char *name)
{
	char *found = g_file_test(name, G_FILE_TEST_EXISTS) ? NULL : g_find_program_in_path(name);

	return found ?: g_strdup(name);
}

static int list(struct survey_options *options, const char *pid, char **words)
{
	struct listing *listing = options->data;
	g_autoptr(GError) error = NULL;
	g_autofree char *path = NULL;
	bool measured;

	if (*words && g_str_equal(*words, "--"))
		words++;
	if (!pid && !*words) {
		cli_say("nothing to list: give -p PID or a binary");
		return STATUS_ERROR;
	}
	if (pid && !parse_pid(pid, &options->pid, &error))
		return cli_fail(error);
	path = pid ? NULL : find_binary(*words++);
	options->path = path;
	options->include = *words ? words : NULL;
	options->sources = !listing->names_only;
	if (!survey_functions(options, &measured, &error))
		return cli_fail(error);
	if (!listing->names_only)
		print_totals(listing, measured);
	return STATUS_OK;
}

int cmd_list(int argc, char **argv)
{
	struct listing listing = { 0 };
	g_autofree char *pid = NULL;
	g_auto(GStrv) exclude = NULL;
	gboolean exact_sites = false, debuginfod = false;
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME, &pid, "Look in a process and its libraries",
		  "PID" },
		{ "exclude", 'x', 0, G_OPTION_ARG_FILENAME_ARRAY, &exclude,
		  "Leave out what matches; may be repeated", "[MODULE:]GLOB" },
		{ "names", 0, 0, G_OPTION_ARG_NONE, &listing.names_only,
		  "Print only the names of what can be traced", NULL },
		{ "exact-sites", 0, 0, G_OPTION_ARG_NONE, &exact_sites,
		  "Show the probes that --exact-sites would use", NULL },
		CLI_DEBUGINFOD_OPTION(&debuginfod),
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) context = cli_options(
		"(-p PID | BINARY) [PATTERN...]",
		"Shows what can be traced, where its probes go, and their price for one "
		"call.\nWith no pattern, it shows the executable's functions.",
		"  sudo spent list -p 812 '*Command'\n"
		"  spent list /usr/lib/x86_64-linux-gnu/libz.so.1 'deflate*'\n",
		entries);
	g_autoptr(GError) error = NULL;

	if (!cli_parse(context, &argc, &argv, &error))
		return cli_fail(error);

	struct survey_options options = {
		.exclude = exclude,
		.exact_sites = exact_sites,
		.debuginfod = debuginfod,
		.visit = list_function,
		.data = &listing,
	};

	return list(&options, pid, argv + 1);
}
