#include "capture/rules/rows.h"

#include <string.h>

#define OTHER "other"

struct row {
	struct region region;
	uint32_t id;
	bool borrowed; /* its strings are those of the row that it resumes */
};

/* A hook mostly leads to the row that it led to last. */
struct memo {
	bool examined, usable, filled;
	uint32_t reads; /* those that the row depends on */
	uint32_t id;
	uint64_t process;
	struct tap_value values[READ_LIMIT];
};

struct rows {
	GHashTable *table;
	GHashTable *by_id, *spans_by_name; /* to struct row */
	GArray *memos;			   /* by hook */
	uint32_t *counts;		   /* by rule */
	size_t resumptions;
};

static guint hash_row(const void *data)
{
	const struct region *region = data;

	return g_str_hash(region->name) + 31 * (region->key ? g_str_hash(region->key) : 0) +
	       1009 * region->line + region->address;
}

static gboolean rows_equal(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return a->kind == b->kind && a->line == b->line && a->address == b->address &&
	       !strcmp(a->name, b->name) && !g_strcmp0(a->key, b->key) &&
	       !g_strcmp0(a->group, b->group) && !g_strcmp0(a->file, b->file) &&
	       !g_strcmp0(a->module, b->module);
}

static void row_destroy(void *data)
{
	struct row *row = data;

	if (!row->borrowed)
		region_deinit(&row->region);
	g_free(row);
}

struct rows *rows_create(size_t rule_count)
{
	struct rows *rows = g_new0(struct rows, 1);

	rows->table = g_hash_table_new_full(hash_row, rows_equal, row_destroy, NULL);
	rows->by_id = g_hash_table_new(NULL, NULL);
	rows->spans_by_name = g_hash_table_new(g_str_hash, g_str_equal);
	rows->memos = g_array_new(FALSE, TRUE, sizeof(struct memo));
	rows->counts = g_new0(uint32_t, rule_count);
	return rows;
}

void rows_destroy(struct rows *rows)
{
	g_hash_table_unref(rows->spans_by_name);
	g_hash_table_unref(rows->by_id);
	g_hash_table_unref(rows->table);
	g_array_unref(rows->memos);
	g_free(rows->counts);
	g_free(rows);
}

static uint32_t define(struct rows *rows, const struct tap_hit *hit, const struct region *region)
{
	struct row *row = g_hash_table_lookup(rows->table, region);

	if (row)
		return row->id;
	row = g_new0(struct row, 1);
	region_copy(&row->region, region);
	row->id = tap_define_region(hit, region);
	g_hash_table_add(rows->table, row);
	g_hash_table_insert(rows->by_id, GUINT_TO_POINTER(row->id), row);
	if (region->kind == REGION_SPAN)
		g_hash_table_insert(rows->spans_by_name, row->region.name, row);
	return row->id;
}

/* An end finds its span by name, so a span keeps a name that some row already has. */
static void make_other(const struct rows *rows, const struct rule *rule, struct region *region)
{
	bool computed = expression_reads(rule->name) || expression_has(rule->name, OP_VARIABLE) ||
			expression_has(rule->name, OP_TID);
	bool known = region->kind == REGION_SPAN && rule->named &&
		     g_hash_table_contains(rows->spans_by_name, region->name);

	if (computed && !known)
		*region = (struct region){ .name = (char *)OTHER,
					   .kind = region->kind,
					   .group = region->group };
	else
		region->key = (char *)OTHER;
	if (rule->group && !rule->group->text)
		region->group = NULL;
	if (rule->file || rule->line) {
		region->file = NULL;
		region->line = 0;
	}
}

static uint32_t admit(struct rows *rows, const struct tap_hit *hit, struct region *region)
{
	const struct rule *rule = ((const struct hook *)hit->tap->data)->rule;
	const struct row *row = g_hash_table_lookup(rows->table, region);

	if (row)
		return row->id;
	if (rows->counts[rule->index] < rule->row_limit)
		rows->counts[rule->index]++;
	else
		make_other(rows, rule, region);
	return define(rows, hit, region);
}

static char *text_or_null(struct evaluator *evaluator, const struct expression *expression)
{
	const char *text = evaluate_text(evaluator, expression);

	return text && *text ? (char *)text : NULL;
}

static char *name_from(struct evaluator *evaluator, const struct expression *expression)
{
	char *name = text_or_null(evaluator, expression);

	return name ? name : (char *)"(unnamed)";
}

static struct region describe(struct evaluator *evaluator, const struct hook *hook)
{
	static const enum region_kind kinds[] = { [RULE_TIME] = REGION_FUNCTION,
						  [RULE_SPAN] = REGION_SPAN,
						  [RULE_COUNT] = REGION_COUNTER,
						  [RULE_VALUE] = REGION_VALUE };
	const struct rule *rule = hook->rule;
	struct region region = { 0 };

	if (rule->kind == RULE_TIME && rule->name->operation == OP_HERE)
		region = hook->place;
	region.kind = kinds[rule->kind];
	region.name = name_from(evaluator, rule->name);
	region.key = (char *)evaluate_text(evaluator, rule->by);
	region.group = text_or_null(evaluator, rule->group);
	if (rule->file)
		region.file = text_or_null(evaluator, rule->file);
	if (rule->line)
		region.line = (uint32_t)evaluate(evaluator, rule->line).number;
	return region;
}

static void examine(struct memo *memo, const struct hook *hook)
{
	const struct rule *rule = hook->rule;
	const struct expression *begin[] = { rule->name, rule->by, rule->group, rule->file,
					     rule->line };
	const struct expression *end[G_N_ELEMENTS(begin)] = { rule->named };
	const struct expression **parts = hook->role == STAGE_END ? end : begin;

	memo->examined = memo->usable = true;
	for (size_t i = 0; i < G_N_ELEMENTS(begin); i++) {
		memo->reads |= expression_reads(parts[i]);
		memo->usable &=
			!expression_has(parts[i], OP_VARIABLE) && !expression_has(parts[i], OP_TID);
	}
	for (size_t i = 0; i < READ_LIMIT; i++)
		memo->usable &= !(memo->reads >> i & 1 && rule->stages[hook->role].reads[i].string);
}

/* The hook's memo, changed to be of this hit. It stays `filled` if nothing changed. */
static struct memo *recall(struct rows *rows, const struct tap_hit *hit)
{
	const struct hook *hook = hit->tap->data;

	if (hook->index >= rows->memos->len)
		g_array_set_size(rows->memos, hook->index + 1);

	struct memo *memo = &g_array_index(rows->memos, struct memo, hook->index);

	if (!memo->examined)
		examine(memo, hook);
	memo->filled &= memo->usable && (!memo->reads || memo->process == hit->process);
	memo->process = hit->process;
	for (uint32_t left = memo->reads; left; left &= left - 1) {
		const struct tap_value *value = &hit->values[__builtin_ctz(left)];
		struct tap_value *remembered = &memo->values[__builtin_ctz(left)];

		memo->filled &=
			remembered->valid == value->valid && remembered->number == value->number;
		*remembered = *value;
	}
	return memo;
}

uint32_t rows_find(struct rows *rows, struct evaluator *evaluator, const struct tap_hit *hit)
{
	struct memo *memo = recall(rows, hit);

	if (!memo->filled) {
		struct region region = describe(evaluator, hit->tap->data);

		memo->id = admit(rows, hit, &region);
		memo->filled = true;
	}
	return memo->id;
}

uint32_t rows_find_for_end(struct rows *rows, struct evaluator *evaluator,
			   const struct tap_hit *hit)
{
	const struct hook *hook = hit->tap->data;
	const struct rule *rule = hook->rule;
	struct memo *memo = recall(rows, hit);

	if (memo->filled)
		return memo->id;

	struct region region = { .kind = REGION_SPAN, .name = hook->place.name };

	if (rule_names_its_end(rule))
		region.name = name_from(evaluator, rule->named ? rule->named : rule->name);
	if (rule->group)
		region.group = rule->group->text;

	const struct row *row = g_hash_table_lookup(rows->spans_by_name, region.name);

	/* The row that an end counts in should not be one key's. */
	if (!rule->named)
		memo->id = define(rows, hit, &region);
	else
		memo->id = row ? row->id : admit(rows, hit, &region);
	memo->filled = true;
	return memo->id;
}

uint32_t rows_find_aside(struct rows *rows, struct evaluator *evaluator, const struct tap_hit *hit,
			 const char *key)
{
	struct region region = describe(evaluator, hit->tap->data);

	region.kind = REGION_COUNTER;
	region.key = (char *)key;
	return admit(rows, hit, &region);
}

void rows_resume_at(struct rows *rows, uint32_t region, uint32_t line)
{
	enum {
		RESUMPTION_LIMIT = 1 << 18
	};
	struct row alias =
		*(struct row *)g_hash_table_lookup(rows->by_id, GUINT_TO_POINTER(region));

	alias.region.line = line;
	alias.borrowed = true;
	if (rows->resumptions == RESUMPTION_LIMIT || g_hash_table_contains(rows->table, &alias))
		return;
	rows->resumptions++;
	g_hash_table_add(rows->table, g_memdup2(&alias, sizeof(alias)));
}
