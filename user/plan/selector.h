/* One selector: [MODULE:]GLOB, [MODULE:]0xADDRESS or MODULE+0xADDRESS. It owns its members. */
#pragma once

#include "plan/pattern.h"
#include "plan/selection.h"

#define SELECTOR_LIMIT 65536

struct selector {
	char *text;
	struct pattern *module; /* or NULL for all */
	struct pattern *name;	/* or NULL with an address */
	uint64_t address;
	bool executable_only;
	bool matched, module_matched;
	char *miss; /* why something that it names cannot be traced, or NULL */
};

struct selector *selector_create(const char *text, GError **error);
void selector_destroy(struct selector *selector);

/* Whether it has no MODULE, or one that matches this base name. */
bool selector_names_module(const struct selector *selector, const char *module);
/* Whether its MODULE allows `candidate`. */
bool selector_applies(const struct selector *selector, const struct candidate *candidate);
/* Appends to `message` why it has matched nothing. The rest is as for selection_check(). */
void selector_explain(struct selector *selector, const GPtrArray *binaries, const char *target,
		      const char *list_target, GString *message);
