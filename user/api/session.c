#include "api/session.h"

#include "api/quote.h"
#include "capture/auto/scout.h"

bool session_start(struct session *session, const struct session_options *options, GError **error)
{
	struct sink *also = options->capture.sink;

	session->builder = builder_create(options->builder);
	struct sink *tables = builder_sink(session->builder);

	session->options = options->capture;
	session->options.sink = also ? tee_init(&session->tee, tables, also) : tables;
	session->options.open_calls = builder_open_calls(session->builder);
	if (options->scouted &&
	    !(session->scout = scout_create(&session->options, options->call_depth, error)))
		return false;
	session->capture = capture_start(&session->options, error);
	return session->capture;
}

bool session_step(struct session *session, GError **error)
{
	if (!capture_step(session->capture, error))
		return false;
	if (session->scout)
		scout_step(session->scout, session->capture);
	return true;
}

/* The selection as options, to trace the same again or to edit. */
static void note_selection(const struct session *session)
{
	const GPtrArray *selectors = scout_selectors(session->scout);
	g_autoptr(GString) text = g_string_new("To trace the same functions again:\n--cpu-time");
	struct sink *sink = session->options.sink;

	for (guint i = 0; i < selectors->len; i++) {
		g_autofree char *quoted = quote_for_shell(selectors->pdata[i]);

		g_string_append_printf(text, " -r %s", quoted);
	}
	if (selectors->len && !session->options.scope)
		sink->note(sink, &(struct note){ .kind = NOTE_ADVICE, .text = text->str });
}

void session_finish(struct session *session)
{
	if (session->scout) {
		capture_stop(session->capture);
		scout_finish(session->scout, session->capture);
		note_selection(session);
	}
	capture_finish(session->capture);
}

void session_release(struct session *session)
{
	g_clear_pointer(&session->capture, capture_destroy);
	g_clear_pointer(&session->scout, scout_destroy);
}

void session_deinit(struct session *session)
{
	session_release(session);
	g_clear_pointer(&session->builder, builder_destroy);
}
