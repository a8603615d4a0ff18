/*
 * C++ classes, from the run-time type information that stripping leaves in place. A vtable is
 * known by its address point: what an object's first word holds. Type names are mangled.
 */
#pragma once

#include "binary/binary.h"

struct vtable {
	uint64_t address;
	char *type;
};

/* The primary vtables, as an array of struct vtable that frees their names. */
GArray *rtti_vtables(struct binary *binary);
/* The type of an object whose first word is `vtable`, or NULL. The caller frees it. */
char *rtti_type(struct binary *binary, uint64_t vtable);
/* The type's first base, that one's, and so on, up to the first that another file defines. */
GPtrArray *rtti_primary_bases(struct binary *binary, uint64_t vtable);
/* Appends the vtable's slots, as struct pointer. A pure virtual one may be all zero. */
void rtti_slots(struct binary *binary, uint64_t vtable, GArray *slots);
