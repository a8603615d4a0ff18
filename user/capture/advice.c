#include "capture/advice.h"

#include "capture/outlet.h"
#include "process/process.h"

static bool has_children(const struct capture *capture)
{
	bool found = false;

	for (size_t i = 0; !found && i < capture->options.pid_count; i++) {
		g_autoptr(GArray) children = process_descendants(capture->options.pids[i]);

		found = children && children->len;
	}
	return found;
}

void advise_empty_run(struct capture *capture, bool follows, bool forked)
{
	if (capture->options.launch && !capture->options.include && capture->executable &&
	    !binary_find(capture->executable->binary, "main"))
		outlet_advise(
			capture,
			"No call was seen. %s is stripped, so few of its functions have names.\n"
			"Install its debug symbols, use --debuginfod, name functions of its "
			"libraries with -r, or attach with -p, which needs no names.",
			binary_name(capture->executable->binary));
	else if (!follows && (forked || has_children(capture)))
		outlet_advise(capture,
			      "No call was seen. The target has child processes, which may "
			      "do its work: --follow traces them too.");
	else
		outlet_advise(capture,
			      "No call was seen. The target may have been idle, the calls may "
			      "have begun before tracing did, or they may be inlined.");
}
