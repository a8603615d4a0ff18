#include "export/json_in.h"

#include <math.h>

void json_expect(struct json_in *in, bool right, const char *name)
{
	if (!right && !in->wrong)
		in->wrong = name;
}

json_object *json_member(struct json_in *in, json_object *object, const char *name,
			 enum json_type type)
{
	json_object *value = NULL;

	json_object_object_get_ex(object, name, &value);
	if (json_object_is_type(value, type) ||
	    (type == json_type_double && json_object_is_type(value, json_type_int)))
		return value;
	json_expect(in, !value, name);
	return NULL;
}

int64_t json_get_integer(struct json_in *in, json_object *object, const char *name)
{
	return json_object_get_int64(json_member(in, object, name, json_type_double));
}

uint64_t json_get_count(struct json_in *in, json_object *object, const char *name)
{
	json_object *value = json_member(in, object, name, json_type_double);

	json_expect(in, json_object_get_int64(value) >= 0, name);
	return json_object_get_uint64(value);
}

double json_get_real(struct json_in *in, json_object *object, const char *name)
{
	double value = json_object_get_double(json_member(in, object, name, json_type_double));

	json_expect(in, isfinite(value), name);
	return isfinite(value) ? value : 0;
}

bool json_get_flag(struct json_in *in, json_object *object, const char *name)
{
	return json_object_get_boolean(json_member(in, object, name, json_type_boolean));
}

char *json_get_string(struct json_in *in, json_object *object, const char *name)
{
	return (char *)json_object_get_string(json_member(in, object, name, json_type_string));
}

char *json_get_text(struct json_in *in, json_object *object, const char *name)
{
	char *text = json_get_string(in, object, name);

	json_expect(in, text, name);
	return text ? text : (char *)"";
}

size_t json_length(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}
