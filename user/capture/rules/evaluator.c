#include "capture/rules/evaluator.h"

#include <inttypes.h>
#include <string.h>

#include "binary/name.h"
#include "binary/rtti.h"
#include "capture/rules/variables.h"
#include "plan/rules/places.h"
#include "plan/rules/texts.h"

#define CACHE_LIMIT 65536

/* What a file says of an address in it. */
struct fact {
	struct binary *binary;
	uint64_t address;
	enum operation operation;
	char *text; /* or NULL */
};

struct evaluator {
	const struct tap_hit *hit;
	const struct hook *hook;
	struct variables variables;
	GHashTable *facts;
	GPtrArray *buffers; /* GString *, reused from hit to hit */
	size_t buffers_used;
};

static const struct value unreadable = { .kind = VALUE_UNREADABLE };

static guint hash_fact(const void *fact)
{
	return ((const struct fact *)fact)->address;
}

static gboolean facts_equal(const void *left, const void *right)
{
	const struct fact *a = left, *b = right;

	return a->address == b->address && a->binary == b->binary && a->operation == b->operation;
}

static void fact_destroy(void *fact)
{
	g_free(((struct fact *)fact)->text);
	g_free(fact);
}

static void buffer_destroy(void *buffer)
{
	g_string_free(buffer, TRUE);
}

struct evaluator *evaluator_create(size_t variable_count)
{
	struct evaluator *evaluator = g_new0(struct evaluator, 1);

	variables_init(&evaluator->variables, variable_count);
	evaluator->facts = g_hash_table_new_full(hash_fact, facts_equal, fact_destroy, NULL);
	evaluator->buffers = g_ptr_array_new_with_free_func(buffer_destroy);
	return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator)
{
	variables_deinit(&evaluator->variables);
	g_hash_table_unref(evaluator->facts);
	g_ptr_array_unref(evaluator->buffers);
	g_free(evaluator);
}

void evaluator_begin(struct evaluator *evaluator, const struct tap_hit *hit)
{
	evaluator->hit = hit;
	evaluator->hook = hit->tap->data;
	evaluator->buffers_used = 0;
	if (g_hash_table_size(evaluator->facts) > CACHE_LIMIT)
		g_hash_table_remove_all(evaluator->facts);
}

static GString *buffer(struct evaluator *evaluator)
{
	if (evaluator->buffers_used == evaluator->buffers->len)
		g_ptr_array_add(evaluator->buffers, g_string_new(NULL));
	return g_string_truncate(evaluator->buffers->pdata[evaluator->buffers_used++], 0);
}

static struct value number(int64_t value)
{
	return (struct value){ .kind = VALUE_NUMBER, .number = value };
}

static struct value text(const char *value)
{
	return value ? (struct value){ .kind = VALUE_TEXT, .text = value } : unreadable;
}

static const char *text_of(struct evaluator *evaluator, struct value value)
{
	if (value.kind != VALUE_NUMBER)
		return value.kind == VALUE_TEXT ? value.text : "";

	GString *digits = g_string_set_size(buffer(evaluator), 20);

	g_snprintf(digits->str, digits->len + 1, "%" PRId64, value.number);
	return digits->str;
}

static bool is_true(struct value value)
{
	return value.kind == VALUE_TEXT ? *value.text : value.number != 0;
}

static struct value narrow(uint64_t bits, unsigned size, bool is_signed)
{
	unsigned unused = 64 - 8 * size;

	return number(is_signed ? (int64_t)(bits << unused) >> unused
				: (int64_t)(bits << unused >> unused));
}

static struct value read_value(struct evaluator *evaluator, size_t index)
{
	const struct hook *hook = evaluator->hook;
	const struct tap_value *fetched = &evaluator->hit->values[index];
	const struct location *format = &hook->formats[index];
	const struct read *read = &hook->rule->stages[hook->role].reads[index];

	if (!fetched->valid || (read->length >= 0 && !evaluator->hit->values[read->length].valid))
		return unreadable;
	if (!read->string)
		return narrow(fetched->number >> format->shift, format->size, format->is_signed);

	/* A length of 32 bits may share its register with rubbish. */
	size_t length = read->length < 0
				? fetched->number
				: MIN(fetched->number,
				      (uint32_t)read_value(evaluator, read->length).number);

	return text(g_string_append_len(buffer(evaluator), fetched->text, (gssize)length)->str);
}

static char *look_up(const struct fact *fact)
{
	if (fact->operation == OP_MODULE)
		return g_strdup(binary_name(fact->binary));
	if (fact->operation == OP_LITERAL)
		return binary_is_constant(fact->binary, fact->address)
			       ? binary_string(fact->binary, fact->address, TEXT_BYTES - 1)
			       : NULL;
	if (fact->operation == OP_SYMBOL) {
		struct region region;

		describe_address(fact->binary, fact->address, &region);

		char *name = g_steal_pointer(&region.name);

		region_deinit(&region);
		return name;
	}

	g_autofree char *mangled = rtti_type(fact->binary, fact->address);
	GString *name = g_string_new(NULL);

	return g_string_free(name, !mangled || !name_demangle(mangled, NAME_OF_TYPE, name));
}

static struct value from_file(struct evaluator *evaluator, enum operation operation,
			      uint64_t address)
{
	struct fact wanted = { .operation = operation };

	wanted.binary = tap_resolve(evaluator->hit, address, &wanted.address);
	if (!wanted.binary)
		return unreadable;

	const struct fact *known = g_hash_table_lookup(evaluator->facts, &wanted);

	if (known)
		return text(known->text);
	wanted.text = look_up(&wanted);
	g_hash_table_add(evaluator->facts, g_memdup2(&wanted, sizeof(wanted)));
	return text(wanted.text);
}

bool evaluate_key(struct evaluator *evaluator, const struct expression *expression, uint64_t *key)
{
	struct value value = evaluate(evaluator, expression);

	*key = value.number;
	if (value.kind == VALUE_TEXT) {
		/* FNV-1a: GLib's hashes have only 32 bits. */
		*key = 0xcbf29ce484222325;
		for (const char *at = value.text; *at; at++)
			*key = (*key ^ (uint8_t)*at) * 0x100000001b3;
	}
	return value.kind != VALUE_UNREADABLE;
}

static bool place_of(struct evaluator *evaluator, const struct expression *variable,
		     struct variable_place *place)
{
	*place = (struct variable_place){ .variable = variable->number,
					  .keyed = variable->left,
					  .thread = evaluator->hit->thread,
					  .process = evaluator->hit->process };
	return evaluate_key(evaluator, variable->left, &place->key);
}

static struct value apply_to_text(struct evaluator *evaluator, const struct expression *expression,
				  struct value left, struct value right)
{
	const char *subject = text_of(evaluator, left);
	GString *result = buffer(evaluator);

	if (expression->operation == OP_LIKE)
		return number(pattern_match(expression->pattern, subject) != MATCH_NONE);
	if (expression->operation == OP_STRIP) {
		const char *prefix = text_of(evaluator, right);

		return text(subject + (g_str_has_prefix(subject, prefix) ? strlen(prefix) : 0));
	}
	if (expression->operation == OP_FOLD)
		fold_literals(subject, result);
	else if (expression->operation == OP_TEMPLATE)
		template_argument(subject, right.number, result);
	else if (expression->operation == OP_HEX)
		g_string_printf(result, "0x%" PRIx64, left.number);
	else
		g_string_append(g_string_append(result, subject), text_of(evaluator, right));
	return text(result->str);
}

static int compare(struct evaluator *evaluator, struct value left, struct value right)
{
	if (left.kind == VALUE_TEXT || right.kind == VALUE_TEXT)
		return strcmp(text_of(evaluator, left), text_of(evaluator, right));
	return (left.number > right.number) - (left.number < right.number);
}

static struct value apply(struct evaluator *evaluator, const struct expression *expression,
			  struct value left, struct value right)
{
	switch (expression->operation) {
	case OP_CAST:
		return narrow(left.number, ABS(expression->number), expression->number < 0);
	case OP_LITERAL:
	case OP_TYPE:
	case OP_SYMBOL:
	case OP_MODULE:
		return from_file(evaluator, expression->operation, left.number);
	case OP_NOT:
		return number(!is_true(left));
	case OP_EQUAL:
		return number(compare(evaluator, left, right) == 0);
	case OP_UNEQUAL:
		return number(compare(evaluator, left, right) != 0);
	case OP_LESS:
		return number(compare(evaluator, left, right) < 0);
	case OP_AT_MOST:
		return number(compare(evaluator, left, right) <= 0);
	case OP_GREATER:
		return number(compare(evaluator, left, right) > 0);
	case OP_AT_LEAST:
		return number(compare(evaluator, left, right) >= 0);
	case OP_MASK:
		return number(left.number & right.number);
	case OP_SUBTRACT:
		return number((int64_t)((uint64_t)left.number - (uint64_t)right.number));
	case OP_ADD:
		if (left.kind != VALUE_TEXT && right.kind != VALUE_TEXT)
			return number((int64_t)((uint64_t)left.number + (uint64_t)right.number));
		return apply_to_text(evaluator, expression, left, right);
	default:
		return apply_to_text(evaluator, expression, left, right);
	}
}

struct value evaluate(struct evaluator *evaluator, const struct expression *expression)
{
	struct variable_place place;

	if (!expression)
		return (struct value){ 0 };
	switch (expression->operation) {
	case OP_NUMBER:
		return number(expression->number);
	case OP_TEXT:
		return text(expression->text);
	case OP_READ:
		return read_value(evaluator, expression->number);
	case OP_TID:
		return number(evaluator->hit->tid);
	case OP_HERE:
		return text(evaluator->hook->place.name);
	case OP_VARIABLE:
		return place_of(evaluator, expression, &place)
			       ? variables_get(&evaluator->variables, &place)
			       : unreadable;
	case OP_OR:
		return number(evaluate_condition(evaluator, expression->left) ||
			      evaluate_condition(evaluator, expression->right));
	case OP_AND:
		return number(evaluate_condition(evaluator, expression->left) &&
			      evaluate_condition(evaluator, expression->right));
	default:
		break;
	}

	struct value left = evaluate(evaluator, expression->left);
	struct value right = evaluate(evaluator, expression->right);

	if (left.kind == VALUE_UNREADABLE || right.kind == VALUE_UNREADABLE)
		return unreadable;
	return apply(evaluator, expression, left, right);
}

const char *evaluate_text(struct evaluator *evaluator, const struct expression *expression)
{
	struct value value = evaluate(evaluator, expression);

	if (value.kind == VALUE_UNSET)
		return NULL;
	return value.kind == VALUE_UNREADABLE ? UNREADABLE_TEXT : text_of(evaluator, value);
}

bool evaluate_condition(struct evaluator *evaluator, const struct expression *condition)
{
	return !condition || is_true(evaluate(evaluator, condition));
}

void evaluator_assign(struct evaluator *evaluator, const struct expression *variable,
		      struct value value)
{
	struct variable_place place;

	if (place_of(evaluator, variable, &place))
		variables_set(&evaluator->variables, &place, value);
}

void evaluator_forget_thread(struct evaluator *evaluator, uint32_t thread)
{
	variables_clear_thread(&evaluator->variables, thread);
}

void evaluator_forget_all(struct evaluator *evaluator)
{
	variables_clear(&evaluator->variables);
}
