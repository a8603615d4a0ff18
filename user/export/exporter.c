#include "export/exporter.h"

#include "model/error.h"

static const struct exporter *const exporters[] = {
	&trace_event_exporter, &pprof_exporter, &callgrind_exporter,  &folded_exporter,
	&html_exporter,	       &csv_exporter,	&prometheus_exporter,
};

static bool is_chosen(const struct exporter *exporter, const char *name, const char *path)
{
	if (name)
		return g_ascii_strcasecmp(name, exporter->name) == 0;
	g_auto(GStrv) suffixes = g_strsplit(exporter->suffixes, " ", -1);
	g_autofree char *lower = g_ascii_strdown(path, -1);

	for (char **suffix = suffixes; *suffix; suffix++) {
		if (g_str_has_suffix(lower, *suffix))
			return true;
	}
	return false;
}

const struct exporter *exporter_find(const char *name, const char *path, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++) {
		if (is_chosen(exporters[i], name, path))
			return exporters[i];
		g_string_append_printf(names, "%s%s", i ? ", " : "", exporters[i]->name);
	}
	if (name)
		g_set_error(error, SPENT_ERROR, ERROR_USAGE,
			    "'%s' is not a format\n  --format takes one of %s", name, names->str);
	else
		g_set_error(error, SPENT_ERROR, ERROR_USAGE,
			    "no format is given\n  --format takes one of %s", names->str);
	return NULL;
}
