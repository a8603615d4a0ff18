/*
 * Reads members of untrusted JSON. A missing or null one reads as zero or NULL, except that a text
 * must be there. One of the wrong kind is noted and reading goes on, so one check at the end is
 * enough.
 */
#pragma once

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

struct json_in {
	const char *wrong; /* the name of the first member that is */
};

void json_expect(struct json_in *in, bool right, const char *name);
json_object *json_member(struct json_in *in, json_object *object, const char *name,
			 enum json_type type);
int64_t json_get_integer(struct json_in *in, json_object *object, const char *name);
uint64_t json_get_count(struct json_in *in, json_object *object, const char *name);
double json_get_real(struct json_in *in, json_object *object, const char *name);
bool json_get_flag(struct json_in *in, json_object *object, const char *name);
char *json_get_string(struct json_in *in, json_object *object, const char *name);
char *json_get_text(struct json_in *in, json_object *object, const char *name);
size_t json_length(json_object *array);

#define json_each(in, item, object, name) \
	for (json_object *list_ = json_member(in, object, name, json_type_array), *item; list_; \
	     list_ = NULL) \
		for (size_t index_ = 0; index_ < json_length(list_) && \
					(item = json_object_array_get_idx(list_, index_), true); \
		     index_++)
