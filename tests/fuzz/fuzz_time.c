/* Times and quantities as they are typed or pasted. */
#include "analysis/timeline.h"
#include "analysis/when.h"
#include "model/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autofree char *fitted = text_fit(text, size % 40);
	g_autoptr(Profile) run = profile_create();
	struct when when;
	uint64_t bytes;
	double share;

	timeline_add(run->anchors, &(struct anchor){ .unix_ns = 1685536020 * NS_PER_S });
	timeline_add(run->anchors,
		     &(struct anchor){ 100 * NS_PER_S, 1685536000 * NS_PER_S, 0, 3600 });
	run->progress.time_ns = 200000 * NS_PER_S;
	if (when_parse(text, run, &when, NULL))
		g_assert_true(when.time_ns <= run->progress.time_ns);
	parse_size(text, &bytes, NULL);
	parse_percent(text, &share, NULL);
	g_assert_true(g_utf8_validate(fitted, -1, NULL) && text_width(fitted) <= size % 40);
	return 0;
}
