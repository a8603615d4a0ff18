#include "capture/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "capture/calibrate.h"
#include "capture/mapped.h"
#include "model/error.h"
#include "plan/functions.h"

struct survey {
	const struct survey_options *options;
	struct selection *selection;
	struct plan plan;
	GPtrArray *binaries;
	GQueue refusals; /* of the module in hand, in the order of its choices */
};

static void note_refusal(void *data, const struct module *module, const char *name,
			 const char *reason)
{
	(void)module;
	(void)name;
	g_queue_push_tail(&((struct survey *)data)->refusals, (gpointer)reason);
}

static const char *opener_role(const struct site *site, const struct unit *unit)
{
	for (unsigned i = 0; i < site->role_count; i++)
		if (site->roles[i].unit == unit && site->roles[i].kind != ROLE_RETURN)
			return site->roles[i].kind == ROLE_COUNT ? "count" : "entry";
	return "loop";
}

static void add_site(GArray *sites, const struct site *site, const char *role)
{
	const struct surveyed_site surveyed = {
		.address = site->address,
		.role = role,
		.instruction = code_mnemonic(&(struct code_site){ .mnemonic = site->mnemonic }),
		.stepped = site->stepped,
	};

	g_array_append_val(sites, surveyed);
}

static void visit_unit(const struct survey *survey, struct unit *unit)
{
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct surveyed_site));
	uint32_t entry = ((const struct site *)unit->openers->pdata[0])->price_ns;
	uint32_t least = unit->escapes ? survey->plan.options.prices.emulated_ns : UINT32_MAX;
	uint32_t greatest = unit->escapes ? least : 0;

	for (guint i = 0; i < unit->openers->len; i++)
		add_site(sites, unit->openers->pdata[i],
			 opener_role(unit->openers->pdata[i], unit));
	for (guint i = 0; i < unit->closers->len; i++) {
		const struct site *site = unit->closers->pdata[i];
		uint32_t price = g_ptr_array_find(unit->openers, site, NULL) ? 0 : site->price_ns;

		add_site(sites, site, "exit");
		least = MIN(least, price);
		greatest = MAX(greatest, price);
	}
	if (survey->options->sources)
		plan_describe_source(unit->module, &unit->region);
	survey->options->visit(survey->options->data,
			       &(struct surveyed_function){
				       .region = &unit->region,
				       .sites = (const struct surveyed_site *)(void *)sites->data,
				       .site_count = sites->len,
				       .exits_at_callers = unit->escapes,
				       .least_ns = entry + MIN(least, greatest),
				       .greatest_ns = entry + greatest,
			       });
}

/* Takes the candidate's binary. */
static void survey_binary(struct survey *survey, const struct candidate *candidate)
{
	const struct survey_options *options = survey->options;
	struct module *module = plan_add_module(&survey->plan, candidate->binary);
	g_autoptr(GPtrArray) choices = selection_choose(survey->selection, candidate);
	g_autoptr(GPtrArray) units = g_ptr_array_new();

	g_ptr_array_add(survey->binaries, candidate->binary);
	plan_functions(&survey->plan, module, choices, NULL, units);
	for (guint i = 0; i < choices->len; i++) {
		if (units->pdata[i])
			visit_unit(survey, units->pdata[i]);
		else
			options->visit(
				options->data,
				&(struct surveyed_function){
					.region = &((struct choice *)choices->pdata[i])->region,
					.refusal = g_queue_pop_head(&survey->refusals) });
	}
}

static bool survey_file(struct survey *survey, GError **error)
{
	const char *path = survey->options->path;
	const struct binary_options options = { .debuginfod = survey->options->debuginfod };
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *real_path = realpath(path, NULL);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return fail(error, ERROR_SYSTEM, "cannot open %s: %s", path, g_strerror(errno));
	struct binary *binary = binary_open(fd, real_path ? real_path : path, &options, error);

	if (!binary)
		return false;
	survey_binary(survey, &(struct candidate){
				      .binary = binary, .executable = true, .program_name = name });
	return selection_check(survey->selection, survey->binaries, path, path, error);
}

static bool survey_process(struct survey *survey, GError **error)
{
	pid_t pid = survey->options->pid;
	g_autoptr(GArray) mappings =
		process_check(pid, error) ? process_mappings(pid, error) : NULL;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *name = process_program_name(pid);
	g_autofree char *target = g_strdup_printf("%s (pid %d)", name ? name : "?", pid);
	g_autofree char *list_target = g_strdup_printf("-p %d", pid);
	struct mapped_file file;

	if (!mappings)
		return false;
	survey->plan.options.traits.shadow_stack = process_has_shadow_stack(pid);
	for (guint i = 0; i < mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);

		if (!g_hash_table_add(seen, mapping->path))
			continue;
		if (mapped_open(&file, pid, mapping, name, survey->options->debuginfod,
				mapping->main ? error : NULL))
			survey_binary(survey, &file.candidate);
		else if (mapping->main)
			return false;
	}
	return selection_check(survey->selection, survey->binaries, target, list_target, error);
}

bool survey_functions(const struct survey_options *options, bool *measured, GError **error)
{
	g_autoptr(GPtrArray) binaries = g_ptr_array_new();
	struct survey survey = { .options = options, .binaries = binaries };
	struct plan_options plan_options = { .prices = typical_prices,
					     .exact_sites = options->exact_sites,
					     .skip = note_refusal,
					     .data = &survey };

	survey.selection = selection_create(options->include, options->exclude, error);
	if (!survey.selection)
		return false;
	*measured = calibrate_alone(&plan_options, NULL);
	plan_init(&survey.plan, &plan_options);
	bool done = options->pid ? survey_process(&survey, error) : survey_file(&survey, error);

	plan_deinit(&survey.plan);
	selection_destroy(survey.selection);
	return done;
}
