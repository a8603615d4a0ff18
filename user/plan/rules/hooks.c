#include "plan/rules/hooks.h"

#include <string.h>

#include "plan/plan.h"
#include "plan/rules/placer.h"
#include "plan/rules/places.h"

static void hook_destroy(void *data)
{
	struct hook *hook = data;

	if (hook->tap.entries)
		g_array_unref((GArray *)hook->tap.entries);
	region_deinit(&hook->place);
	g_free(hook);
}

/* The functions of a list of points are chosen together, so that aliases count once. */
static struct selection *select_functions(const struct stage *stage, bool at_exit)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();

	for (size_t i = 0; i < stage->points->len; i++) {
		const struct point *point = &g_array_index(stage->points, struct point, i);

		if (point->kind == POINT_FUNCTION && point->at_exit == at_exit)
			g_ptr_array_add(texts, point->selector->text);
	}
	g_ptr_array_add(texts, NULL);
	return texts->len > 1 ? selection_create((char **)texts->pdata, NULL, NULL) : NULL;
}

struct placer *placer_create(const struct rule_set *rules)
{
	struct placer *placer = g_new(struct placer, 1);

	placer->rules = rules;
	placer->hooks = g_ptr_array_new_with_free_func(hook_destroy);
	placer->found = g_hash_table_new(NULL, NULL);
	placer->functions = g_new(struct rule_functions, rules->rules->len);
	for (size_t i = 0; i < rules->rules->len; i++) {
		const struct rule *rule = rules->rules->pdata[i];

		for (int role = 0; role < 2; role++)
			for (int at_exit = 0; at_exit < 2; at_exit++)
				placer->functions[i].selections[role][at_exit] =
					select_functions(&rule->stages[role], at_exit);
	}
	return placer;
}

void placer_destroy(struct placer *placer)
{
	for (size_t i = 0; i < placer->rules->rules->len * 4UL; i++)
		selection_destroy(placer->functions[i / 4].selections[i / 2 % 2][i % 2]);
	g_ptr_array_unref(placer->hooks);
	g_hash_table_unref(placer->found);
	g_free(placer->functions);
	g_free(placer);
}

uint32_t placer_group(const struct placer *placer, const struct rule *rule)
{
	const GPtrArray *rules = placer->rules->rules;

	while (rule->kind == RULE_ENABLE && rule->index + 1 < rules->len)
		rule = rules->pdata[rule->index + 1];
	return rule_has(rule, OP_VARIABLE) ? VARIABLES_GROUP : rule->index + 1;
}

/* One stage of one rule, at the entries or at the exits of one binary. */
struct task {
	struct placer *placer;
	struct finder *finder;
	const struct placer_output *output;
	const struct rule *rule;
	enum stage_role role;
	bool at_exit;
};

static const char *locate(struct binary *binary, const struct place *place, uint8_t source,
			  struct location *location)
{
	if (source == CALLER_SOURCE && place->probe)
		return "a probe has no caller";
	if (place->probe)
		return location_in_note(binary, place->probe->arguments, source, location);
	bool go = binary_is_go(binary, place->region.address);

	if (source == CALLER_SOURCE)
		*location = location_of_return_address();
	else if (go && binary_has_old_go(binary))
		return "arguments and results are read only in Go 1.18 and later";
	else if (source == RESULT_SOURCE)
		*location = location_of_result();
	else
		*location = location_of_argument(source, go);
	return NULL;
}

static struct fetch fetch_for(const struct read *read, const struct location *location)
{
	struct fetch fetch = fetch_at(location);

	fetch.text_limit = read->string ? TEXT_BYTES - 1 : 0;
	fetch.length_from = read->length < 0 ? FETCH_TERMINATED : read->length;
	fetch.hops += read->loads;
	if (read->loads)
		fetch.size = read->size;
	for (size_t i = 0; i <= read->loads; i++) {
		__s64 *offset = &fetch.offsets[location->in_memory + i];

		*offset = (int64_t)((uint64_t)*offset + (uint64_t)read->offsets[i]);
	}
	return fetch;
}

static const char *set_fetches(struct binary *binary, const struct place *place, struct hook *hook)
{
	const struct stage *stage = &hook->rule->stages[hook->role];

	for (size_t i = 0; i < stage->read_count; i++) {
		const struct read *read = &stage->reads[i];
		const char *problem = locate(binary, place, read->source, &hook->formats[i]);

		if (problem)
			return problem;
		hook->tap.fetches[i] = fetch_for(read, &hook->formats[i]);
		if (read->loads)
			hook->formats[i] = (struct location){ .size = read->size };
	}
	hook->tap.fetch_count = stage->read_count;
	return NULL;
}

static struct hook *hook_create(const struct task *task, const struct place *place,
				enum tap_kind kind)
{
	struct hook *hook = g_new0(struct hook, 1);

	hook->rule = task->rule;
	hook->role = task->role;
	hook->index = task->placer->hooks->len;
	region_copy(&hook->place, &place->region);
	hook->tap = (struct tap){
		.kind = kind,
		.address = place->region.address,
		.entries = place->entries ? g_array_ref(place->entries) : NULL,
		.semaphore = place->probe ? place->probe->semaphore : 0,
		.group = placer_group(task->placer, task->rule),
		/* A beginning stays too: the end of a span that began unseen would end the one
		   around it. */
		.closes = task->rule->kind == RULE_SPAN || task->rule->kind == RULE_SET ||
			  task->rule->kind == RULE_ENABLE,
		.marks_time = task->rule->kind == RULE_SPAN,
		.name = hook->place.name,
		.data = hook,
	};
	g_ptr_array_add(task->placer->hooks, hook);
	return hook;
}

static void add_hook(const struct task *task, const struct place *place)
{
	const struct placer_output *output = task->output;
	const struct rule *rule = task->rule;
	struct binary *binary = task->finder->candidate->binary;
	struct hook *hook = hook_create(task, place,
					place->probe		  ? TAP_POINT
					: task->at_exit		  ? TAP_RETURN
					: rule->kind == RULE_TIME ? TAP_CALL
								  : TAP_ENTRY);
	const char *refusal = place->refusal ? place->refusal : set_fetches(binary, place, hook);

	if (refusal) {
		output->skip(output->data, place->region.name, binary_name(binary), refusal);
		return;
	}
	if (rule->kind == RULE_ENABLE)
		hook->tap.address = finder_spare_site(task->finder, hook->tap.address);
	if (rule->kind == RULE_TIME && rule->name->operation == OP_HERE)
		binary_source(binary, hook->place.address, &hook->place.file, &hook->place.line);
	if (task->at_exit) {
		struct hook *announcer = hook_create(task, place, TAP_ENTRY);

		announcer->announces = hook;
		g_ptr_array_add(output->taps, &announcer->tap);
	}
	g_ptr_array_add(output->taps, &hook->tap);
}

static GArray *find_places(const struct task *task)
{
	const struct rule *rule = task->rule;
	const GArray *points = rule->stages[rule->paired ? STAGE_BEGIN : task->role].points;
	struct selection *functions =
		task->placer->functions[rule->index].selections[task->role][task->at_exit];
	GArray *places = places_create();

	if (functions)
		find_functions(task->finder, functions, places);
	if (places->len)
		g_hash_table_add(task->placer->found, (void *)rule);
	for (size_t i = 0; i < points->len; i++) {
		const struct point *point = &g_array_index(points, struct point, i);
		size_t before = places->len;

		if (point->at_exit != task->at_exit || point->kind == POINT_FUNCTION ||
		    !selector_applies(point->selector, task->finder->candidate))
			continue;
		if (point->kind == POINT_USDT)
			find_probes(task->finder, point, rule->paired, task->role, places);
		else if (point->kind == POINT_VIRTUAL)
			find_virtuals(task->finder, point, places);
		else
			find_passed(task->finder, point, places);
		if (places->len > before) {
			g_hash_table_add(task->placer->found, (void *)point);
			g_hash_table_add(task->placer->found, (void *)rule);
		}
	}
	return places;
}

static void run_task(const struct task *task)
{
	const struct rule *rule = task->rule;
	g_autoptr(GArray) places = find_places(task);

	if (rule->kind == RULE_UNAVAILABLE) {
		if (places->len)
			task->output->skip(task->output->data, rule->name->text,
					   binary_name(task->finder->candidate->binary),
					   rule->amount->text);
		return;
	}
	for (size_t i = 0; i < places->len; i++)
		add_hook(task, &g_array_index(places, struct place, i));
}

void placer_place(struct placer *placer, const struct candidate *candidate,
		  const struct placer_output *output)
{
	struct finder finder = { .candidate = candidate };
	struct task task = { .placer = placer, .finder = &finder, .output = output };

	for (size_t i = 0; i < placer->rules->rules->len; i++) {
		task.rule = placer->rules->rules->pdata[i];
		/* Where one point is both, a span ends before the next begins. */
		for (int role = task.rule->kind == RULE_SPAN; role >= 0; role--) {
			task.role = role;
			task.at_exit = false;
			run_task(&task);
			task.at_exit = true;
			run_task(&task);
		}
	}
	finder_deinit(&finder);
}
