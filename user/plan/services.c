#include "plan/services.h"

#include "binary/x86_64/arrivals.h"

static const struct {
	const char *name;
	enum role_kind role;
} transfers[] = {
	{ "_Unwind_RaiseException", ROLE_UNWIND },
	{ "_Unwind_Resume", ROLE_UNWIND },
	{ "_Unwind_Resume_or_Rethrow", ROLE_UNWIND },
	{ "_Unwind_ForcedUnwind", ROLE_UNWIND },
	{ "longjmp", ROLE_LONG_JUMP },
	{ "_longjmp", ROLE_LONG_JUMP },
	{ "siglongjmp", ROLE_LONG_JUMP },
	{ "__libc_siglongjmp", ROLE_LONG_JUMP },
	{ "__longjmp_chk", ROLE_LONG_JUMP },
	/* Ends a cancelled thread's unwinding, or goes to its next cleanup handler. */
	{ "__libc_longjmp", ROLE_LONG_JUMP },
	{ "swapcontext", ROLE_SWITCH },
	{ "setcontext", ROLE_SWITCH },
	{ "jump_fcontext", ROLE_SWITCH },
	{ "ontop_fcontext", ROLE_SWITCH },
};

/*
 * A C++ handler under any other unwinder, and a Go function that has recovered from a panic, call
 * these first, as glibc does after a thread has exited or been cancelled: all below their caller
 * is gone.
 */
static const char *const landings[] = { "__cxa_begin_catch", "runtime.deferreturn",
					"__call_tls_dtors" };

/* Gives the entry of a function a role; `adjust` moves its frame. */
static void add_entry(struct plan *plan, struct module *module, struct unit *unit, uint64_t address,
		      enum role_kind kind, int32_t adjust)
{
	struct code_function code;

	if (!code_function_init(&code, module->binary, address, PLACE_CHEAP, &plan->options.traits))
		return;
	code.entry.frame.offset += adjust;
	if (!code.refusal)
		sites_add(unit->openers, plan_role(plan, module, &code.entry,
						   (struct role){ .kind = kind, .unit = unit }));
	code_function_deinit(&code);
}

static void add_transfer(struct plan *plan, struct module *module, uint64_t address,
			 enum role_kind kind)
{
	g_autoptr(GArray) arrivals = g_array_new(FALSE, FALSE, sizeof(struct code_site));
	struct role role = { .kind = kind, .unit = plan->control };

	arrivals_find(module->binary, address, &plan->options.traits, arrivals);
	for (guint i = 0; i < arrivals->len; i++)
		sites_add(plan->control->openers,
			  plan_role(plan, module, &g_array_index(arrivals, struct code_site, i),
				    role));
	if (arrivals->len && kind != ROLE_UNWIND)
		add_entry(plan, module, plan->control, address, ROLE_LEAVE, sizeof(uint64_t));
}

void plan_control(struct plan *plan, struct module *module)
{
	for (size_t i = 0; i < G_N_ELEMENTS(transfers); i++) {
		const struct symbol *symbol = binary_find(module->binary, transfers[i].name);

		if (symbol)
			add_transfer(plan, module, symbol->address, transfers[i].role);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(landings); i++) {
		const struct symbol *symbol = binary_find(module->binary, landings[i]);

		if (symbol)
			add_entry(plan, module, plan->control, symbol->address, ROLE_UNWIND,
				  sizeof(uint64_t));
	}
}

void plan_loader(struct plan *plan, struct module *module)
{
	const struct symbol *symbol = binary_find(module->binary, "_dl_debug_state");

	if (symbol)
		add_entry(plan, module, plan->loader, symbol->address, ROLE_LOADER, 0);
}
