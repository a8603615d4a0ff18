/*
 * By the Itanium ABI, a primary vtable is a zero, a pointer to the class's type_info, and the
 * slots. A type_info is a pointer to its own vtable, a pointer to the name, and the bases.
 */
#include "binary/rtti.h"

#include "binary/internal.h"

#define WORD 8UL
#define NAME_LIMIT 4096
#define DEPTH_LIMIT 64
#define SLOT_LIMIT 4096

static char *after_prefix(const char *symbol, const char *prefix)
{
	return symbol && g_str_has_prefix(symbol, prefix) ? g_strdup(symbol + strlen(prefix))
							  : NULL;
}

/* A program that is not relocatable has empty stand-ins for the data of its libraries. */
static char *name_of_stand_in(struct binary *binary, uint64_t address, const char *prefix)
{
	return after_prefix(exported_variable_at(binary, address), prefix);
}

static bool looks_like_class(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ')
			return false;
	return strlen(name) > 1 && strchr("123456789NSZ", *name);
}

static char *own_type_name(struct binary *binary, uint64_t type_info)
{
	struct pointer kind = binary_pointer(binary, type_info);
	struct pointer text = binary_pointer(binary, type_info + WORD);

	if (!text.target || (!kind.target && !kind.name) || kind.target % WORD)
		return after_prefix(text.name, "_ZTS");

	/* GCC puts a star before the name of a local class. */
	g_autofree char *name = binary_string(binary, text.target, NAME_LIMIT);
	const char *start = name + (*name == '*');

	return looks_like_class(start) ? g_strdup(start) : NULL;
}

static char *type_name(struct binary *binary, struct pointer type_info)
{
	if (!type_info.target)
		return after_prefix(type_info.name, "_ZTI");

	char *name = own_type_name(binary, type_info.target);

	return name ? name : name_of_stand_in(binary, type_info.target, "_ZTI");
}

char *rtti_type(struct binary *binary, uint64_t vtable)
{
	char *name = type_name(binary, binary_pointer(binary, vtable - WORD));

	return name ? name : name_of_stand_in(binary, vtable, "_ZTV");
}

static bool is_function(struct binary *binary, struct pointer pointer)
{
	if (pointer.name)
		return !g_str_has_prefix(pointer.name, "_ZTI") &&
		       !g_str_has_prefix(pointer.name, "_ZTV") &&
		       !g_str_has_prefix(pointer.name, "_ZTS");

	/* Older linkers put constants in the same segment as code. */
	struct range range;

	return binary_in_code(binary, pointer.target) &&
	       (binary_in_plt(binary, pointer.target) ||
		unwind_range_at(binary, pointer.target, &range) ||
		binary_range_at(binary, pointer.target, &range));
}

static void scan_words(struct binary *binary, struct cursor words, GArray *vtables)
{
	uint64_t before = 1, offset;

	cursor_take(&words, -words.address % WORD);
	while (cursor_left(&words) >= 2 * WORD) {
		uint64_t word = cursor_uint(&words, WORD), previous = before;

		before = word;
		if (previous || !word || word % WORD || !binary_offset_of(binary, word, &offset))
			continue;

		struct cursor ahead = words;
		struct pointer first = pointer_from_word(binary, cursor_uint(&ahead, WORD));

		if (first.target && !binary_in_code(binary, first.target))
			continue;

		struct vtable vtable = { words.address + words.at, own_type_name(binary, word) };

		if (vtable.type)
			g_array_append_val(vtables, vtable);
	}
}

static void clear_vtable(void *vtable)
{
	g_free(((struct vtable *)vtable)->type);
}

GArray *rtti_vtables(struct binary *binary)
{
	GArray *vtables = g_array_new(FALSE, FALSE, sizeof(struct vtable));
	const GArray *data = relocated_data(binary);
	const Elf64_Shdr *constants = elf64_getshdr(image_section(&binary->image, ".rodata"));

	g_array_set_clear_func(vtables, clear_vtable);
	for (size_t i = 0; i < data->len; i++)
		scan_words(binary, g_array_index(data, struct cursor, i), vtables);
	if (constants && !binary->relocatable) {
		g_autofree void *buffer = NULL;

		scan_words(binary,
			   binary_load(binary, constants->sh_addr, constants->sh_size, &buffer),
			   vtables);
	}
	return vtables;
}

static struct pointer first_base(struct binary *binary, uint64_t type_info)
{
	enum {
		OFFSET_AND_VIRTUAL = ~2
	};
	struct pointer kind = binary_pointer(binary, type_info);
	g_autofree char *name =
		kind.target ? rtti_type(binary, kind.target) : after_prefix(kind.name, "_ZTV");

	if (!g_strcmp0(name, "N10__cxxabiv120__si_class_type_infoE"))
		return binary_pointer(binary, type_info + 2 * WORD);
	if (!g_strcmp0(name, "N10__cxxabiv121__vmi_class_type_infoE") &&
	    !(binary_pointer(binary, type_info + 4 * WORD).target & OFFSET_AND_VIRTUAL))
		return binary_pointer(binary, type_info + 3 * WORD);
	return (struct pointer){ 0 };
}

GPtrArray *rtti_primary_bases(struct binary *binary, uint64_t vtable)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	struct pointer type_info = binary_pointer(binary, vtable - WORD);

	while (type_info.target && names->len < DEPTH_LIMIT) {
		type_info = first_base(binary, type_info.target);

		char *name =
			type_info.target || type_info.name ? type_name(binary, type_info) : NULL;

		if (!name)
			break;
		g_ptr_array_add(names, name);
	}
	return names;
}

void rtti_slots(struct binary *binary, uint64_t vtable, GArray *slots)
{
	/* GCC leaves an abstract class's two destructors null; more zeros begin something else. */
	for (size_t i = 0, zeros = 0; i < SLOT_LIMIT; i++) {
		struct pointer slot = binary_pointer(binary, vtable + i * WORD);
		bool null = !slot.target && !slot.name;

		zeros += null;
		if (null ? zeros > 2 : !is_function(binary, slot))
			return;
		g_array_append_val(slots, slot);
	}
}
