#include "api/boundary.h"

#include <string.h>

#include "model/error.h"
#include "model/text.h"

#define GREATEST_OPTIONS 4096

G_STATIC_ASSERT((int)SPENT_ERROR_SYSTEM == (int)ERROR_SYSTEM);
G_STATIC_ASSERT((int)SPENT_KIND_VALUE == (int)REGION_VALUE);
G_STATIC_ASSERT((int)SPENT_ENDED_UNMEASURED == (int)ENDED_UNMEASURED);

const char *spent_version(void)
{
	return SPENT_VERSION;
}

void spent_error_free(struct spent_error *error)
{
	if (error)
		g_free((char *)error->message);
	g_free(error);
}

bool boundary_refuse(struct spent_error **error, enum spent_error_code code, const char *format,
		     ...)
{
	va_list arguments;

	if (!error)
		return false;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	*error = g_new(struct spent_error, 1);
	**error = (struct spent_error){ code, text_printable_lines(message) };
	return false;
}

bool boundary_fail(struct spent_error **error, const GError *cause)
{
	int code = cause->domain == SPENT_ERROR ? cause->code : ERROR_SYSTEM;

	return boundary_refuse(error, (enum spent_error_code)code, "%s", cause->message);
}

bool boundary_copy_options(void *to, size_t size, const void *from, GError **error)
{
	size_t given = from ? *(const size_t *)from : 0;

	memset(to, 0, size);
	if (!from)
		return true;
	if (given < sizeof(size_t) || given > GREATEST_OPTIONS)
		return fail(error, ERROR_USAGE,
			    "`size` is %zu; set it to the size of its structure", given);
	for (size_t i = size; i < given; i++)
		if (((const char *)from)[i])
			return fail(error, ERROR_UNSUPPORTED,
				    "an option is set that libspent " SPENT_VERSION " lacks");
	memcpy(to, from, MIN(size, given));
	return true;
}

struct spent_region boundary_region(const struct region *region)
{
	return (struct spent_region){
		.name = region->name,
		.key = region->key,
		.module = region->module,
		.file = region->file,
		.group = region->group,
		.line = region->line,
		.kind = (enum spent_kind)region->kind,
		.inlined = region->inlined,
	};
}

static void relay_call(void *data, const struct call *call)
{
	const struct call_relay *relay = data;
	const struct thread_info *info = call->thread;
	const struct spent_region region = boundary_region(call->region);
	const struct spent_thread thread = { info->pid, info->tid, info->name, info->process_name };
	const struct spent_call shown = {
		.region = &region,
		.thread = &thread,
		.begin_ns = call->begin_ns,
		.end_ns = call->end_ns,
		.depth = call->depth,
		.ending = (enum spent_ending)call->ending,
		.already = call->already,
	};

	relay->call(relay->data, &shown);
}

struct builder_options boundary_relay_calls(struct call_relay *relay)
{
	return (struct builder_options){ .observe = relay->call ? relay_call : NULL,
					 .observer_data = relay };
}
