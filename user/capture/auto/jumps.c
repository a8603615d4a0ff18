#include "capture/auto/jumps.h"

#include "binary/x86_64/callees.h"
#include "binary/x86_64/code.h"

#define MAX_REACHED 64

struct jumps {
	GHashTable *sources; /* by place, a GPtrArray of the traced ones that lead to it */
	GHashTable *callees; /* by place, those in its code; read on demand */
	GHashTable *sampled; /* the set of calls that are on some stack */
};

static void *call_key(const struct place *caller, const struct place *callee)
{
	return GSIZE_TO_POINTER((uint64_t)caller->id << 32 | callee->id);
}

static void add_jump_targets(struct binary *binary, uint64_t address, GPtrArray *addresses)
{
	struct code_function code;

	if (!code_function_init(&code, binary, address, PLACE_EXACT, &(struct code_traits){ 0 }))
		return;
	for (guint i = 0; i < code.transfers->len && addresses->len < MAX_REACHED; i++) {
		const struct code_transfer *transfer =
			&g_array_index(code.transfers, struct code_transfer, i);
		void *target = GSIZE_TO_POINTER(transfer->target);

		if (transfer->tail && !g_ptr_array_find(addresses, target, NULL))
			g_ptr_array_add(addresses, target);
	}
	code_function_deinit(&code);
}

static void add_source(struct jumps *jumps, struct place *source)
{
	g_autoptr(GPtrArray) addresses = g_ptr_array_new();

	g_ptr_array_add(addresses, GSIZE_TO_POINTER(source->address));
	for (guint i = 0; i < addresses->len; i++) {
		struct place *place =
			g_hash_table_lookup(source->file->places, addresses->pdata[i]);

		add_jump_targets(source->file->binary, GPOINTER_TO_SIZE(addresses->pdata[i]),
				 addresses);
		if (!place || place == source)
			continue;
		if (!g_hash_table_contains(jumps->sources, place))
			g_hash_table_insert(jumps->sources, place, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(jumps->sources, place), source);
	}
}

struct jumps *jumps_create(const struct census *census, const GPtrArray *places, GHashTable *traced)
{
	struct jumps *jumps = g_new(struct jumps, 1);

	*jumps = (struct jumps){
		.sources =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.callees = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.sampled = g_hash_table_new(NULL, NULL),
	};
	for (guint i = 0; i < places->len; i++)
		if (g_hash_table_contains(traced, ((struct place *)places->pdata[i])->name))
			add_source(jumps, places->pdata[i]);
	for (guint i = 0; i < census->trails->len; i++) {
		const struct trail *trail = census->trails->pdata[i];

		for (uint32_t at = 1; at < trail->count; at++)
			if (trail->places[at] && trail->places[at - 1])
				g_hash_table_add(jumps->sampled, call_key(trail->places[at],
									  trail->places[at - 1]));
	}
	return jumps;
}

void jumps_destroy(struct jumps *jumps)
{
	g_hash_table_unref(jumps->sources);
	g_hash_table_unref(jumps->callees);
	g_hash_table_unref(jumps->sampled);
	g_free(jumps);
}

static bool is_callee(const struct callee *callee, const struct place *caller,
		      const struct place *place)
{
	if (!callee->import)
		return place->file == caller->file && place->address == callee->address;

	const struct symbol *symbol = binary_find_export(place->file->binary, callee->import);

	return symbol && symbol->address == place->address;
}

static bool calls_directly(struct jumps *jumps, const struct place *caller,
			   const struct place *place)
{
	GArray *callees = g_hash_table_lookup(jumps->callees, caller);

	if (!callees) {
		callees = code_callees(caller->file->binary, caller->address);
		g_hash_table_insert(jumps->callees, (void *)caller, callees);
	}
	for (guint i = 0; i < callees->len; i++)
		if (is_callee(&g_array_index(callees, struct callee, i), caller, place))
			return true;
	return false;
}

const struct place *jumps_between(struct jumps *jumps, const struct place *caller,
				  const struct place *place)
{
	const GPtrArray *sources = g_hash_table_lookup(jumps->sources, place);

	if (!sources || !caller || calls_directly(jumps, caller, place))
		return NULL;
	for (guint i = 0; i < sources->len; i++)
		if (g_hash_table_contains(jumps->sampled, call_key(caller, sources->pdata[i])) ||
		    calls_directly(jumps, caller, sources->pdata[i]))
			return sources->pdata[i];
	return NULL;
}
