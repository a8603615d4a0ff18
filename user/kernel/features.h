/* What this kernel and this user allow, found by trying. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct privileges {
	bool bpf, perfmon, sys_admin, sys_ptrace;
};

struct privileges features_privileges(void);
bool features_have_btf(void);
/* Whether multi-uprobe links exist and cover every thread of a process. Needs the privileges. */
bool features_have_links(void);

/* Fails, naming what is missing, unless probes can be attached in some way. */
bool features_require(GError **error);
