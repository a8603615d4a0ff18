/* The regions that rules have made so far. Rules that work out the same row share it. */
#pragma once

#include "capture/rules/evaluator.h"

struct rows;

struct rows *rows_create(size_t rule_count);
void rows_destroy(struct rows *rows);

/* The row of the evaluator's hit, new if need be; past the rule's limit, its "other" row. */
uint32_t rows_find(struct rows *rows, struct evaluator *evaluator, const struct tap_hit *hit);
/* Any row of the spans that this end can end by name. */
uint32_t rows_find_for_end(struct rows *rows, struct evaluator *evaluator,
			   const struct tap_hit *hit);
/* The counter, under `key`, of numbers that the rule's own row cannot take. */
uint32_t rows_find_aside(struct rows *rows, struct evaluator *evaluator, const struct tap_hit *hit,
			 const char *key);
/* Makes `region` the row of what would differ from it only by beginning at `line`. */
void rows_resume_at(struct rows *rows, uint32_t region, uint32_t line);
