/*
 * Where probes go, and why. A site is one instruction; it serves any number of roles. A unit is
 * what gets switched on and off as a whole: a function with all its sites, say. The plan owns them
 * all and only grows. It attaches nothing: capture/ keeps its state for each in `live`.
 */
#pragma once

#include "binary/x86_64/code.h"
#include "binary/x86_64/operand.h"
#include "model/event.h"
#include "plan/tap.h"

/* Go code keeps its frames by goroutine: such a site fetches these two values first. */
enum {
	GO_GOROUTINE,
	GO_STACK_TOP,
	GO_FETCHES
};

/* What one hit takes from the target. */
struct prices {
	uint32_t emulated_ns, stepped_ns;
	uint32_t window_ns; /* added by reading the top of the stack */
	uint32_t fetch_ns;  /* added by each read of memory for a value */
};

/* The roles of a site act in this order: what ended before it, what begins, what ends after. */
enum role_kind {
	ROLE_RESUME,
	ROLE_UNWIND,
	ROLE_LONG_JUMP,
	ROLE_SWITCH,
	ROLE_TAP_ENTRY,
	ROLE_ENTER,
	ROLE_COUNT,
	ROLE_TAP_POINT,
	ROLE_REPEAT, /* the next hit of `entry` is no new call */
	ROLE_LEAVE,  /* a long jump or a switch starts here */
	ROLE_DEPART, /* the unit makes a tail call */
	ROLE_RETURN,
	ROLE_TAP_RETURN,
	ROLE_LOADER, /* the dynamic loader has changed the mappings */
};

struct role {
	struct unit *unit; /* for ROLE_RETURN, the one whose own code this is, or NULL */
	union {
		const struct tap *tap;
		const struct site *entry;
	};
	struct frame_rule frame;
	uint8_t kind, condition;
	uint8_t first_value; /* of the site's fetches, the tap's first */
	bool escaping;	     /* a ROLE_TAP_RETURN on an indirect tail call: it has no values */
	bool own;	     /* for ROLE_TAP_RETURN */
};

struct site {
	struct role *roles;
	uint16_t role_count;
	bool stepped;
	bool go;
	bool window; /* it reads the stack from `window_at` bytes up */
	bool refused;
	uint16_t mnemonic;
	uint32_t window_at;
	uint32_t price_ns;
	uint32_t id;
	uint32_t token; /* of the calls that its ROLE_RESUME ends */
	struct module *module;
	struct site_live *live;
	const struct site *stands_for; /* it takes that site's ROLE_REPEAT as its own; or NULL */
	struct fetch_list *fetches;    /* or NULL */
	uint64_t address;
	uint64_t semaphore;
};

enum unit_kind {
	UNIT_FUNCTION,
	UNIT_TAPS,
	UNIT_CONTROL, /* the probes that see exceptions, long jumps and stack switches */
	UNIT_LOADER,
};

struct unit {
	enum unit_kind kind;
	bool escapes;	   /* it can end where only its caller sees */
	bool tail_calls;   /* or shares its entry with another unit, which looks the same */
	bool knows_caller; /* all its entries read the return address */
	bool never_sampled;
	uint32_t id;
	struct unit_live *live;
	struct module *module; /* NULL if it may span several */
	struct region region;  /* of a function that is no tap */
	const struct tap *tap; /* of a TAP_CALL; the first of a group */
	GArray *entries;       /* struct choice_entry */
	GPtrArray *symbols;    /* const struct symbol *, or NULL */
	GPtrArray *openers;    /* the sites that begin calls */
	GPtrArray *closers;    /* those that end them, which may be other units' too */
};

struct module {
	uint32_t id;
	struct binary *binary;
	struct location goroutine;
	GHashTable *sites;	      /* by address */
	struct caller_index *callers; /* see plan/routes.h */
};

struct plan_options {
	struct prices prices;
	struct code_traits traits;
	bool exact_sites;
	/* Whether the kernel turns a 10-byte nop into a system call. Asked at each marker. */
	bool (*fast_markers)(void *data);
	/* Told of each function that cannot be traced. */
	void (*skip)(void *data, const struct module *module, const char *name, const char *reason);
	void *data;
};

struct plan {
	struct plan_options options;
	GPtrArray *modules, *sites, *units; /* each by its id */
	GHashTable *tap_groups;		    /* units, by the group's number */
	struct unit *control, *loader;
};

void plan_init(struct plan *plan, const struct plan_options *options);
void plan_deinit(struct plan *plan);

/* Takes `binary`. */
struct module *plan_add_module(struct plan *plan, struct binary *binary);
struct unit *plan_add_unit(struct plan *plan, enum unit_kind kind, struct module *module);

/* The site on that instruction, new or not. */
struct site *plan_site(struct plan *plan, struct module *module, const struct code_site *code);
/* Gives the site of `code` a role with its frame and condition, unless it has that already. */
struct site *plan_role(struct plan *plan, struct module *module, const struct code_site *code,
		       struct role role);
/* Makes the site read the stack from a frame up. False if it is too far. */
bool plan_window(struct plan *plan, struct site *site, struct frame_rule frame);
/* The fetch that gives the value at a location. */
struct fetch fetch_at(const struct location *location);
/* Adds to what the site reads, and returns the first one's place, or -1 if they do not fit. */
int plan_fetches(struct plan *plan, struct site *site, const struct fetch *fetches, unsigned count);

/* Sets the file, line and `inlined` of a function's region. This reads debug information. */
void plan_describe_source(const struct module *module, struct region *region);

void plan_skip(const struct plan *plan, const struct module *module, const char *name,
	       const char *reason);

/* Appends `site` unless it is there. */
void sites_add(GPtrArray *sites, struct site *site);

static inline enum placement plan_placement(const struct plan *plan)
{
	return plan->options.exact_sites ? PLACE_EXACT : PLACE_CHEAP;
}
