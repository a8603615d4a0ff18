/* Says which rule matched nothing, and what comes near. */
#include "binary/usdt.h"
#include "model/error.h"
#include "plan/near_names.h"
#include "plan/rules/placer.h"

static char *explain_probe(const struct rule *rule, const struct point *point,
			   const GPtrArray *binaries, const char *target)
{
	g_autofree char *wanted =
		g_strconcat(pattern_text(point->detail), ":", pattern_text(point->selector->name),
			    rule->paired ? "__start" : "", NULL);
	struct near_names near = { .wanted = wanted };

	for (size_t i = 0; i < binaries->len; i++) {
		size_t count;
		const struct usdt_probe *probes = binary_probes(binaries->pdata[i], &count);

		for (size_t j = 0; j < count; j++) {
			g_autofree char *name =
				g_strjoin(":", probes[j].provider, probes[j].name, NULL);

			near_names_offer(&near, name, name);
		}
	}

	g_autofree char *question = near_names_question(&near);

	near_names_deinit(&near);
	return g_strdup_printf("no probe matches '%s'%s in %s\n  %s", wanted,
			       rule->paired ? " with a partner that ends in __done" : "", target,
			       question ? question : "`readelf -n FILE` lists a file's probes");
}

static char *explain_point(const struct rule *rule, const struct point *point,
			   const GPtrArray *binaries, const char *target)
{
	if (point->kind == POINT_USDT)
		return explain_probe(rule, point, binaries, target);
	if (point->kind == POINT_VIRTUAL)
		return g_strdup_printf("no class that matches '%s' has that slot in %s\n"
				       "  classes are found by RTTI, which -fno-rtti leaves out",
				       point->selector->text, target);
	return g_strdup_printf("no function's address is passed to '%s' as arg%u in %s",
			       point->selector->text, point->number, target);
}

static bool check_stage(struct placer *placer, const struct rule *rule, enum stage_role role,
			const GPtrArray *binaries, const char *target, GError **error)
{
	const GArray *points = rule->stages[role].points;

	for (int at_exit = 0; at_exit < 2; at_exit++) {
		struct selection *functions =
			placer->functions[rule->index].selections[role][at_exit];

		if (functions && !selection_check(functions, binaries, target, "TARGET", error))
			return false;
	}
	for (size_t i = 0; i < points->len; i++) {
		const struct point *point = &g_array_index(points, struct point, i);

		if (point->kind == POINT_FUNCTION || g_hash_table_contains(placer->found, point))
			continue;

		g_autofree char *reason = explain_point(rule, point, binaries, target);

		return fail(error, ERROR_NO_MATCH, "%s", reason);
	}
	return true;
}

bool placer_check(struct placer *placer, const GPtrArray *binaries, const char *target,
		  GError **error)
{
	const struct rule_set *set = placer->rules;
	g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < set->rules->len; i++) {
		const struct rule *rule = set->rules->pdata[i];
		const struct rule_origin *origin = set->origins->pdata[rule->origin];

		if (g_hash_table_contains(placer->found, rule))
			g_hash_table_add(matched, (void *)origin);
		if (origin->optional || rule->kind == RULE_UNAVAILABLE ||
		    (check_stage(placer, rule, STAGE_BEGIN, binaries, target, error) &&
		     check_stage(placer, rule, STAGE_END, binaries, target, error)))
			continue;
		g_prefix_error(error, "%s: ", rule->where);
		return false;
	}
	for (size_t i = 0; i < set->origins->len; i++) {
		const struct rule_origin *origin = set->origins->pdata[i];

		if (origin->optional && !origin->silent && !g_hash_table_contains(matched, origin))
			return fail(error, ERROR_NO_MATCH, "nothing of the preset %s is in %s%s%s",
				    origin->name, target, origin->about ? "\n  it is for: " : "",
				    origin->about ? origin->about : "");
	}
	return true;
}
