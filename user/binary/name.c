#include "binary/name.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* Back references let a short name stand for an exponentially long one. */
#define DEMANGLED_LIMIT 32768

enum {
	RENAMED, /* a static function, made unique for link-time optimisation */
	CLONE,
	PART,
	COLD,
};

static const struct {
	const char *text;
	int meaning;
} suffixes[] = {
	{ ".isra", CLONE },	  { ".constprop", CLONE }, { ".part", PART },
	{ ".cold", COLD },	  { ".clone", CLONE },	   { ".specialized", CLONE },
	{ ".argprom", CLONE },	  { ".argelim", CLONE },   { ".localalias", CLONE },
	{ ".lto_priv", RENAMED }, { ".llvm", RENAMED },	   { ".__uniq", RENAMED },
	{ ".__part", COLD },	  { ".__eh", COLD },
};

/* Takes one suffix, with its number, off the first `parts->length` bytes. */
static bool take_suffix(const char *raw, struct name_parts *parts)
{
	size_t end = parts->length;

	while (end && g_ascii_isdigit(raw[end - 1]))
		end--;
	end = end && end < parts->length && raw[end - 1] == '.' ? end - 1 : parts->length;
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		size_t length = strlen(suffixes[i].text);
		int meaning = suffixes[i].meaning;

		if (end <= length || memcmp(raw + end - length, suffixes[i].text, length) != 0)
			continue;
		parts->length = end - length;
		parts->clone |= meaning == CLONE || meaning == PART;
		parts->part |= meaning == PART;
		parts->cold |= meaning == COLD;
		return true;
	}
	return false;
}

struct name_parts name_split(const char *raw)
{
	struct name_parts parts = { .length = strlen(raw) };

	if (memchr(raw, '.', parts.length))
		while (take_suffix(raw, &parts))
			;
	return parts;
}

struct output {
	GString *text;
	jmp_buf too_long;
};

static void append(const char *piece, size_t length, void *data)
{
	struct output *output = data;

	if (output->text->len + length > DEMANGLED_LIMIT)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, piece, (gssize)length);
}

static bool run_demanglers(const char *mangled, enum name_style style, GString *text)
{
	static const int options[] = {
		[NAME_FULL] = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP,
		[NAME_BARE] = DMGL_ANSI,
		[NAME_TYPED] = DMGL_PARAMS | DMGL_ANSI,
		[NAME_OF_TYPE] = DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES,
	};
	struct output output = { .text = text };

	if (setjmp(output.too_long))
		return false;
	g_string_truncate(text, 0);
	/* Rust's older scheme is valid C++, so it goes first. */
	if (rust_demangle_callback(mangled, style == NAME_TYPED ? DMGL_VERBOSE : 0, append,
				   &output))
		return true;
	g_string_truncate(text, 0);
	return cplus_demangle_v3_callback(mangled, options[style], append, &output);
}

bool name_demangle(const char *mangled, enum name_style style, GString *text)
{
	if ((style == NAME_OF_TYPE || name_is_mangled(mangled)) &&
	    run_demanglers(mangled, style, text))
		return true;
	g_string_assign(text, mangled);
	return false;
}
