#include "cli/slower.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/timeline.h"
#include "cli/cli.h"
#include "export/json.h"
#include "model/error.h"
#include "model/text.h"

static bool add_threshold(struct slower *slower, const char *text, GError **error)
{
	const char *equals = strrchr(text, '=');
	uint64_t ns;

	if (!parse_duration(equals ? equals + 1 : text, &ns, error)) {
		g_prefix_error(error, "--slower-than: ");
		return false;
	}
	if (!equals) {
		slower->threshold_ns = ns;
		return true;
	}
	g_ptr_array_add(slower->names, g_strndup(text, equals - text));
	g_array_append_val(slower->thresholds_ns, ns);
	return true;
}

/* Runs as soon as the options are read, before the target decides what to trace by default. */
static gboolean select_watched(GOptionContext *context, GOptionGroup *group, void *data,
			       GError **error)
{
	struct slower *slower = data;
	struct target *target = slower->target;

	(void)context;
	(void)group;
	slower->threshold_ns = UINT64_MAX;
	slower->names = g_ptr_array_new_with_free_func(g_free);
	slower->thresholds_ns = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (char **text = slower->texts; text && *text; text++) {
		if (!add_threshold(slower, *text, error))
			return FALSE;
	}
	g_ptr_array_add(slower->names, NULL);
	if (slower->names->len > 1 && !target->include && !target->automatic && !target->under &&
	    !target->rules.presets && !target->rules.texts)
		target->include = g_strdupv((char **)slower->names->pdata);
	return TRUE;
}

void slower_add_options(struct slower *slower, struct target *target, GOptionContext *context)
{
	const GOptionEntry entries[] = {
		{ "slower-than", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &slower->texts,
		  "Keep the events of longer calls only, and print a line for each",
		  "[REGION=]TIME" },
		{ "stop-after", 0, 0, G_OPTION_ARG_FILENAME, &slower->stop_after_text,
		  "End the run after this many slow calls", "N" },
		G_OPTION_ENTRY_NULL,
	};
	GOptionGroup *hook = g_option_group_new("slower", "", "", slower, NULL);

	slower->target = target;
	g_option_context_add_main_entries(context, entries, NULL);
	g_option_group_set_parse_hooks(hook, NULL, select_watched);
	g_option_context_add_group(context, hook);
}

bool slower_prepare(struct slower *slower, GError **error)
{
	static char star[] = "*", *all[] = { star, NULL };

	if (slower->stop_after_text && !slower->texts)
		return fail(error, ERROR_USAGE,
			    "--stop-after counts slow calls, so it needs --slower-than");
	if (slower->stop_after_text &&
	    !g_ascii_string_to_unsigned(slower->stop_after_text, 10, 1, G_MAXINT64,
					&slower->stop_after, NULL))
		return fail(error, ERROR_USAGE, "--stop-after takes a number of calls, not '%s'",
			    slower->stop_after_text);
	if (!slower->texts)
		return true;
	char **names = (char **)slower->names->pdata;

	slower->target->capture.never_sampled = slower->threshold_ns == UINT64_MAX ? names : all;
	slower->filter = region_filter_create("--slower-than", names, error);
	return slower->filter;
}

static uint64_t threshold_of(void *data, const struct region *region)
{
	struct slower *slower = data;
	int index = region_filter_find(slower->filter, region);

	return index < 0 ? slower->threshold_ns
			 : g_array_index(slower->thresholds_ns, uint64_t, index);
}

static void on_stall(void *data, const struct call *call, const GArray *anchors, bool again)
{
	struct slower *slower = data;
	g_autofree char *label = region_label(call->region), *name = text_printable(label);
	g_autofree char *thread = text_printable(call->thread->name);

	status_line_clear(&slower->live->status_line);
	cli_say("slow: %s %s %s, thread %d %s%s", timeline_format(anchors, call->begin_ns, 6).text,
		format_duration(call->end_ns - call->begin_ns).text, name, call->thread->tid,
		thread, call->ending == ENDED_OPEN ? ", still open" : "");
	slower->count += !again;
	if (slower->stop_after && slower->count >= slower->stop_after)
		slower->live->over = true;
}

static void on_tables(void *data, const struct profile *profile)
{
	char *summary = NULL;
	size_t size;
	FILE *out = open_memstream(&summary, &size);

	if (!out)
		g_error("out of memory");
	json_write_summary(out, profile, true);
	fclose(out);
	writer_set_tables(((struct slower *)data)->writer, summary);
	free(summary);
}

struct sink *slower_sink(struct slower *slower, struct writer *writer, struct live *live)
{
	if (!slower->texts)
		return writer_sink(writer);
	slower->writer = writer;
	slower->live = live;
	slower->stalls = stalls_create(&(struct stall_options){ writer_sink(writer), threshold_of,
								on_stall, on_tables, slower });
	return stalls_sink(slower->stalls);
}

void slower_conclude(const struct slower *slower)
{
	g_autoptr(GError) error = NULL;

	if (!slower->texts)
		return;
	if (!region_filter_check(slower->filter, &error))
		cli_say("%s", error->message);
	cli_say("slow calls caught: %s; `spent report --slowest '*'` shows what they did",
		format_count(slower->count).text);
}

void slower_deinit(struct slower *slower)
{
	g_strfreev(slower->texts);
	g_free(slower->stop_after_text);
	g_clear_pointer(&slower->names, g_ptr_array_unref);
	g_clear_pointer(&slower->thresholds_ns, g_array_unref);
	region_filter_destroy(slower->filter);
	stalls_destroy(slower->stalls);
}
