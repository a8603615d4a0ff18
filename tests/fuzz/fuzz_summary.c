/* The reader of JSON summaries, and each use of what it returns. */
#include "analysis/merge.h"
#include "export/answers.h"
#include "export/diff_view.h"
#include "export/summary_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(Profile) profile = summary_parse((const char *)data, size, "input", NULL);
	const struct table_options options = { true, true, 3, 80, true };
	struct answers answers = { .callers_of = "", .histogram_of = "" };
	struct diff diff;

	if (!profile)
		return 0;
	FILE *out = fopen("/dev/null", "w");
	struct merger *merger = merger_create();
	g_autofree bool *chosen = g_new0(bool, profile->regions->len + 1);

	merger_add(merger, profile);
	merger_add(merger, profile);
	g_autoptr(Profile) twice = merger_finish(merger);

	chosen[0] = true;
	answers.neighbours = neighbours_find(profile, chosen);
	if (profile->tables.regions->len)
		tally_merge(&answers.durations, &row_at(profile->tables.regions, 0)->tally);
	table_write(out, profile, &options);
	answers_write_table(out, profile, &answers, &options);
	answers_write_json(out, twice, &answers);
	diff_init(&diff, profile, twice);
	diff_write_table(out, &diff, &options);
	diff_deinit(&diff);
	answers_deinit(&answers);
	fclose(out);
	return 0;
}
