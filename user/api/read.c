/* spent_read(): a recording or a summary as a profile. */
#include "api/boundary.h"
#include "api/source.h"
#include "model/error.h"

static struct profile *read_tables(const char *path, const struct spent_read_options *given,
				   GError **error)
{
	g_auto(Source) source = { 0 };
	struct spent_read_options options;

	if (!boundary_copy_options(&options, sizeof(options), given, error))
		return NULL;
	if (options.to_ns && options.to_ns <= options.from_ns) {
		g_set_error(error, SPENT_ERROR, ERROR_USAGE, "the window is empty");
		return NULL;
	}
	if (!source_open(&source, path, error))
		return NULL;
	if (!options.from_ns && !options.to_ns && !options.call && source_has_tables(&source))
		return source_tables(&source, error);
	if (!source_require_calls(&source, error))
		return NULL;

	struct call_relay relay = { options.call, options.data };
	struct builder_options building = boundary_relay_calls(&relay);

	building.from_ns = options.from_ns;
	building.to_ns = options.to_ns;
	return source_replay(&source, &building, (struct replay_options){ 0 }, error);
}

struct spent_profile *spent_read(const char *path, const struct spent_read_options *options,
				 struct spent_error **error)
{
	g_autoptr(GError) cause = NULL;
	struct profile *tables = read_tables(path, options, &cause);

	if (tables)
		return boundary_profile(tables);
	boundary_fail(error, cause);
	return NULL;
}
