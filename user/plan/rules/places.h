/* Finds the places of one binary that a point stands for. */
#pragma once

#include "binary/usdt.h"
#include "plan/rules/rule.h"

struct place {
	struct region region;
	GArray *entries;		/* struct choice_entry, for a function; else NULL */
	const struct usdt_probe *probe; /* or NULL */
	char *refusal;			/* or NULL */
};

/* What is worth keeping from one point of a binary to the next. */
struct finder {
	const struct candidate *candidate;
	GArray *classes;   /* NULL until needed */
	GHashTable *spare; /* the addresses that finder_spare_site() has given out */
};

void finder_deinit(struct finder *finder);

/* An array of struct place that frees them. */
GArray *places_create(void);
/* These append to it, but no function or probe that is there already. */
void find_functions(struct finder *finder, struct selection *selection, GArray *places);
void find_virtuals(struct finder *finder, const struct point *point, GArray *places);
void find_passed(struct finder *finder, const struct point *point, GArray *places);
/* With `paired`, the probes at `role`'s end of the pairs that match. */
void find_probes(struct finder *finder, const struct point *point, bool paired,
		 enum stage_role role, GArray *places);

/* An instruction near `address` that never runs, or else `address`. */
uint64_t finder_spare_site(struct finder *finder, uint64_t address);
/* Fills in the name and the module for the function around `address`. */
void describe_address(struct binary *binary, uint64_t address, struct region *region);
