/* What a symbol's name says: the function that it is a copy or a part of, and its source name. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A compiler marks what it makes of a function with suffixes: `parse.part.0.cold`. */
struct name_parts {
	size_t length; /* without them */
	bool clone;    /* a specialised copy, or a part */
	bool part;     /* the rest of a function whose first lines were inlined */
	bool cold;     /* rarely run code, reached by a jump */
};

struct name_parts name_split(const char *raw);

enum name_style {
	NAME_FULL,   /* ns::get<int>(char const*) const */
	NAME_BARE,   /* ns::get<int> */
	NAME_TYPED,  /* int ns::get<int>(char const*) const; in Rust, with the hash */
	NAME_OF_TYPE /* `mangled` is a type, as RTTI spells it */
};

static inline bool name_is_mangled(const char *raw)
{
	return raw[0] == '_' && (raw[1] == 'Z' || raw[1] == 'R');
}

/* Sets `text` to the C++ or Rust name; to `mangled` itself, and is false, if it is neither. */
bool name_demangle(const char *mangled, enum name_style style, GString *text);
