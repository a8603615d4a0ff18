/* What `spent check` reports: survey_system() of survey.h. */
#include <sys/utsname.h>

#include "capture/calibrate.h"
#include "capture/survey.h"
#include "kernel/features.h"
#include "model/units.h"

static void clear_finding(gpointer data)
{
	struct finding *finding = data;

	g_free(finding->state);
	g_free(finding->advice);
}

/* `advice` is given only if the verdict is not good. */
static void add(GArray *findings, const char *subject, enum verdict verdict, const char *state,
		const char *advice)
{
	struct finding finding = { subject, verdict, g_strdup(state),
				   verdict == VERDICT_GOOD ? NULL : g_strdup(advice) };

	g_array_append_val(findings, finding);
}

static void add_need(GArray *findings, const char *subject, bool met, enum verdict otherwise,
		     const char *advice)
{
	add(findings, subject, met ? VERDICT_GOOD : otherwise, met ? "yes" : "no", advice);
}

static void add_probes(GArray *findings)
{
	struct plan_options options = { 0 };
	g_autoptr(GError) error = NULL;

	if (!calibrate_alone(&options, &error)) {
		add(findings, "uprobes", VERDICT_BLOCKS, "no", error->message);
		return;
	}
	g_autofree char *prices = g_strdup_printf("%s emulated, %s stepped",
						  format_duration(options.prices.emulated_ns).text,
						  format_duration(options.prices.stepped_ns).text);

	add(findings, "uprobes", VERDICT_GOOD, "yes", NULL);
	add_need(findings, "multi-uprobe links", features_have_links(), VERDICT_LIMITED,
		 "each probe takes a tenth of a second to remove, so select few functions, or use "
		 "Linux 6.6 or later");
	add(findings, "price of a probe", VERDICT_GOOD, prices, NULL);
}

GArray *survey_system(void)
{
	GArray *findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
	struct privileges held = features_privileges();
	struct utsname system;

	g_array_set_clear_func(findings, clear_finding);
	uname(&system);
	add(findings, "kernel",
	    strverscmp(system.release, "6.1") >= 0 ? VERDICT_GOOD : VERDICT_LIMITED, system.release,
	    "spent is tested on Linux 6.1 and later");
	add_need(findings, "BTF", features_have_btf(), VERDICT_BLOCKS,
		 "mount /sys, and use a kernel built with CONFIG_DEBUG_INFO_BTF");
	add_need(findings, "CAP_BPF", held.bpf, VERDICT_BLOCKS, "run spent with sudo");
	add_need(findings, "CAP_PERFMON", held.perfmon, VERDICT_BLOCKS, "run spent with sudo");
	add_need(findings, "CAP_SYS_PTRACE", held.sys_ptrace, VERDICT_LIMITED,
		 "only this user's processes can be traced");
	if (held.bpf && held.perfmon && features_have_btf())
		add_probes(findings);
	return findings;
}
