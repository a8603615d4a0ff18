/* spent check: what this kernel and user allow, and what to do about the rest. */
#include <stdio.h>
#include <string.h>

#include "capture/survey.h"
#include "cli/cli.h"
#include "model/text.h"

static const char *const marks[] = {
	[VERDICT_GOOD] = "ok",
	[VERDICT_LIMITED] = "limited",
	[VERDICT_BLOCKS] = "BLOCKED",
};

static const char *const conclusions[] = {
	[VERDICT_GOOD] = "Tracing works.",
	[VERDICT_LIMITED] = "Tracing works, within the limits above.",
	[VERDICT_BLOCKS] = "Tracing cannot work until what is BLOCKED is put right.",
};

static enum verdict print_findings(const GArray *findings)
{
	enum verdict worst = VERDICT_GOOD;
	int width = 0;

	for (guint i = 0; i < findings->len; i++)
		width = MAX(width, (int)strlen(g_array_index(findings, struct finding, i).subject));
	for (guint i = 0; i < findings->len; i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);
		g_autofree char *state = text_printable(finding->state);
		g_autofree char *advice = text_printable(finding->advice);

		printf("%-7s  %-*s  %s\n", marks[finding->verdict], width, finding->subject, state);
		if (finding->advice)
			printf("%-7s  %-*s  %s\n", "", width, "", advice);
		worst = MAX(worst, finding->verdict);
	}
	return worst;
}

int cmd_check(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = cli_options(
		NULL, "Shows what this kernel and user allow. Exits 1 if tracing cannot work.",
		"  sudo spent check\n", NULL);
	g_autoptr(GError) error = NULL;

	if (!cli_parse(context, &argc, &argv, &error))
		return cli_fail(error);
	if (argc > 1) {
		cli_say("unexpected argument '%s'", argv[1]);
		return STATUS_ERROR;
	}

	g_autoptr(GArray) findings = survey_system();
	enum verdict worst = print_findings(findings);

	printf("\n%s\n", conclusions[worst]);
	return worst == VERDICT_BLOCKS ? STATUS_GATE_FAILED : STATUS_OK;
}
