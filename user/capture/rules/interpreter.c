/*
 * The stack builder pairs the ends of spans with their beginnings by name, on the right fiber or
 * goroutine. Only where an end cannot know the name, or whether its span began at all, is a list
 * of the thread's beginnings kept here.
 */
#include "capture/rules/interpreter.h"

#include "capture/rules/rows.h"

/* Beginnings whose ends never come must not pile up. */
#define PENDING_LIMIT 262144
#define SEARCH_LIMIT 256
/* No span has this key, so an end with it is counted as unmatched and ends nothing. */
#define NO_KEY 0x8000000000000001

/* A span's beginning with its region, or NO_REGION if it was passed over; or a call's frame. */
struct pending {
	const void *owner; /* the rule, or the hook that waits for the call's return */
	uint64_t value;
};

struct thread_state {
	GArray *spans, *calls; /* struct pending; NULL until used */
};

struct interpreter {
	struct tap_client client;
	struct placer *placer;
	struct evaluator *evaluator;
	struct rows *rows;
	bool *listed; /* by rule: whether all its beginnings are kept in `spans` */
	GArray *threads;
};

static void clear_thread(void *data)
{
	struct thread_state *thread = data;

	g_clear_pointer(&thread->spans, g_array_unref);
	g_clear_pointer(&thread->calls, g_array_unref);
}

static struct thread_state *thread_of(struct interpreter *interpreter, uint32_t id)
{
	if (id >= interpreter->threads->len)
		g_array_set_size(interpreter->threads, id + 1);

	struct thread_state *thread = &g_array_index(interpreter->threads, struct thread_state, id);

	if (!thread->spans) {
		thread->spans = g_array_new(FALSE, FALSE, sizeof(struct pending));
		thread->calls = g_array_new(FALSE, FALSE, sizeof(struct pending));
	}
	return thread;
}

static void push(GArray *list, const void *owner, uint64_t value)
{
	if (list->len == PENDING_LIMIT)
		g_array_remove_range(list, 0, PENDING_LIMIT / 2);
	g_array_append_vals(list, &(struct pending){ owner, value }, 1);
}

/* Removes the owner's latest entry, if it has `*value` or if `any`. */
static bool pop(GArray *list, const void *owner, bool any, uint64_t *value)
{
	for (size_t i = list->len; i-- > 0 && list->len - i <= SEARCH_LIMIT;) {
		const struct pending *pending = &g_array_index(list, struct pending, i);

		if (pending->owner == owner && (any || pending->value == *value)) {
			*value = pending->value;
			g_array_remove_index(list, i);
			return true;
		}
	}
	return false;
}

/* The callees of a function's tail calls also return for other callers. */
static bool returns_from_call(struct interpreter *interpreter, const struct tap_hit *hit)
{
	uint64_t frame = hit->frame;

	return pop(thread_of(interpreter, hit->thread)->calls, hit->tap->data, false, &frame) ||
	       hit->own;
}

static void begin_span(struct interpreter *interpreter, const struct tap_hit *hit,
		       const struct rule *rule, bool wanted)
{
	const struct expression *key = rule->stages[STAGE_BEGIN].key;
	GArray *pending = thread_of(interpreter, hit->thread)->spans;
	uint32_t region = NO_REGION;
	uint64_t value;

	if (!wanted && rule->stages[STAGE_END].condition)
		return;
	if (wanted && !hit->paused)
		region = rows_find(interpreter->rows, interpreter->evaluator, hit);
	if (!key && (interpreter->listed[rule->index] || region == NO_REGION || pending->len))
		push(pending, rule, region);
	if (region == NO_REGION)
		return;
	evaluate_key(interpreter->evaluator, key, &value);
	tap_emit(hit, EVENT_SPAN_BEGIN, region, value, key ? SPAN_KEYED : 0);
}

static void end_span(struct interpreter *interpreter, const struct tap_hit *hit,
		     const struct rule *rule)
{
	struct evaluator *evaluator = interpreter->evaluator;
	const struct expression *key = rule->stages[STAGE_END].key;
	uint64_t region, value = NO_KEY;
	bool found = pop(thread_of(interpreter, hit->thread)->spans, rule, true, &region);
	bool stray = !found && interpreter->listed[rule->index];

	if (found ? region == NO_REGION : stray && hit->paused)
		return;
	if (found && rule->resume)
		rows_resume_at(interpreter->rows, region, evaluate(evaluator, rule->resume).number);
	if (!found || rule->named)
		region = rows_find_for_end(interpreter->rows, evaluator, hit);
	if (!stray && !evaluate_key(evaluator, key, &value))
		value = NO_KEY;
	tap_emit(hit, EVENT_SPAN_END, region, value, key || stray ? SPAN_KEYED : 0);
}

static void add_number(struct interpreter *interpreter, const struct tap_hit *hit,
		       const struct rule *rule)
{
	struct evaluator *evaluator = interpreter->evaluator;
	struct value amount = evaluate(evaluator, rule->amount);

	if (amount.kind == VALUE_UNREADABLE || amount.kind == VALUE_TEXT)
		tap_emit(hit, EVENT_COUNTER,
			 rows_find_aside(interpreter->rows, evaluator, hit, UNREADABLE_TEXT), 1, 0);
	else if (rule->kind == RULE_COUNT && amount.number < 0)
		tap_emit(hit, EVENT_COUNTER,
			 rows_find_aside(interpreter->rows, evaluator, hit, "(negative)"),
			 -(uint64_t)amount.number, 0);
	else
		tap_emit(hit, rule->kind == RULE_COUNT ? EVENT_COUNTER : EVENT_VALUE,
			 rows_find(interpreter->rows, evaluator, hit),
			 rule->amount ? amount.number : 1, 0);
}

static uint32_t on_hit(void *data, const struct tap_hit *hit)
{
	struct interpreter *interpreter = data;
	struct evaluator *evaluator = interpreter->evaluator;
	const struct hook *hook = hit->tap->data;
	const struct rule *rule = hook->rule;

	if (hook->announces) {
		push(thread_of(interpreter, hit->thread)->calls, hook->announces, hit->frame);
		return NO_REGION;
	}
	if (hit->tap->kind == TAP_RETURN && !returns_from_call(interpreter, hit))
		return NO_REGION;
	evaluator_begin(evaluator, hit);

	bool wanted = evaluate_condition(evaluator, rule->stages[hook->role].condition);

	if (rule->kind == RULE_SPAN && hook->role == STAGE_BEGIN)
		begin_span(interpreter, hit, rule, wanted);
	else if (!wanted)
		return NO_REGION;
	else if (rule->kind == RULE_TIME)
		return rows_find(interpreter->rows, evaluator, hit);
	else if (rule->kind == RULE_SPAN)
		end_span(interpreter, hit, rule);
	else if (rule->kind == RULE_SET)
		evaluator_assign(evaluator, rule->variable, evaluate(evaluator, rule->amount));
	else if (rule->kind == RULE_COUNT || rule->kind == RULE_VALUE)
		add_number(interpreter, hit, rule);
	return NO_REGION;
}

static void on_thread_ended(void *data, uint32_t thread)
{
	struct interpreter *interpreter = data;

	if (thread < interpreter->threads->len)
		clear_thread(&g_array_index(interpreter->threads, struct thread_state, thread));
	evaluator_forget_thread(interpreter->evaluator, thread);
}

static void drop_group(struct interpreter *interpreter, GArray *spans, uint32_t group)
{
	struct pending *entries = (struct pending *)spans->data;
	size_t kept = 0;

	for (size_t i = 0; i < spans->len; i++)
		if (placer_group(interpreter->placer, entries[i].owner) != group)
			entries[kept++] = entries[i];
	g_array_set_size(spans, kept);
}

static void on_group_dropped(void *data, uint32_t group)
{
	struct interpreter *interpreter = data;

	for (size_t i = 0; i < interpreter->threads->len; i++) {
		GArray *spans = g_array_index(interpreter->threads, struct thread_state, i).spans;

		if (spans)
			drop_group(interpreter, spans, group);
	}
	if (group == VARIABLES_GROUP)
		evaluator_forget_all(interpreter->evaluator);
}

static void skip(void *capture, const char *name, const char *module, const char *reason)
{
	tap_skip(capture, name, module, reason);
}

static void on_choose(void *data, struct capture *capture, const struct candidate *candidate,
		      GPtrArray *taps)
{
	placer_place(((struct interpreter *)data)->placer, candidate,
		     &(struct placer_output){ taps, skip, capture });
}

static bool on_check(void *data, const GPtrArray *binaries, const char *target, GError **error)
{
	return placer_check(((struct interpreter *)data)->placer, binaries, target, error);
}

static bool needs_list(const struct rule *rule)
{
	const struct stage *stages = rule->stages;

	return rule->kind == RULE_SPAN && !stages[STAGE_BEGIN].key &&
	       (rule->resume || !rule_names_its_end(rule) ||
		(stages[STAGE_BEGIN].condition && !stages[STAGE_END].condition));
}

struct interpreter *interpreter_create(const struct rule_set *rules)
{
	struct interpreter *interpreter = g_new(struct interpreter, 1);

	*interpreter = (struct interpreter){
		.client = { on_choose, on_check, on_hit, on_thread_ended, on_group_dropped,
			    interpreter },
		.placer = placer_create(rules),
		.evaluator = evaluator_create(rules->variables->len),
		.rows = rows_create(rules->rules->len),
		.listed = g_new(bool, rules->rules->len),
		.threads = g_array_new(FALSE, TRUE, sizeof(struct thread_state)),
	};
	g_array_set_clear_func(interpreter->threads, clear_thread);
	for (size_t i = 0; i < rules->rules->len; i++)
		interpreter->listed[i] = needs_list(rules->rules->pdata[i]);
	return interpreter;
}

void interpreter_destroy(struct interpreter *interpreter)
{
	if (!interpreter)
		return;
	g_array_unref(interpreter->threads);
	g_free(interpreter->listed);
	rows_destroy(interpreter->rows);
	evaluator_destroy(interpreter->evaluator);
	placer_destroy(interpreter->placer);
	g_free(interpreter);
}

const struct tap_client *interpreter_client(struct interpreter *interpreter)
{
	return &interpreter->client;
}
