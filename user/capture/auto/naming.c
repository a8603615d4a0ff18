#include "capture/auto/naming.h"

#include <inttypes.h>

static struct candidate candidate_of(const struct atlas_file *file)
{
	return (struct candidate){ .binary = file->binary,
				   .executable = file->program_name,
				   .program_name = file->program_name };
}

/* The shortest name that a selector knows it by. A colon would end it, so a wildcard stands in. */
static char *module_word(const struct atlas_file *file)
{
	const char *name = file->program_name ?: binary_soname(file->binary);

	return g_strdelimit(g_strdup(name ?: binary_name(file->binary)), ":/", '?');
}

char *selector_in(const struct atlas_file *file, const char *name)
{
	g_autofree char *module = module_word(file);

	return g_strconcat(module, ":", name, NULL);
}

static void name_by_choice(struct atlas_file *file, const struct choice *choice)
{
	g_autofree char *module = module_word(file);

	for (guint i = 0; i < choice->entries->len; i++) {
		uint64_t address = g_array_index(choice->entries, struct choice_entry, i).address;
		struct place *place = g_hash_table_lookup(file->places, GSIZE_TO_POINTER(address));

		if (!place || place->name)
			continue;
		place->name = g_strdup(choice->region.name);
		place->nameless = !choice->symbols->len;
		if (choice_refusal(choice) || !unwinder_may_be_entry(file->unwinder, address))
			continue;
		place->selector = place->nameless ? g_strdup_printf("%s+%#" PRIx64, module, address)
						  : selector_in(file, place->name);
	}
}

/* What no selector chooses, such as a `.cold` part. */
static void name_by_symbol(struct place *place)
{
	struct binary *binary = place->file->binary;
	size_t count, before = binary_symbols_up_to(binary, place->address);
	const struct symbol *symbols = binary_symbols(binary, &count);

	place->nameless = !before || symbols[before - 1].address != place->address;
	place->name = place->nameless
			      ? g_strdup_printf("%s+%#" PRIx64, binary_name(binary), place->address)
			      : g_strdup(symbols[before - 1].name);
}

static void name_in_file(const GPtrArray *places, struct atlas_file *file)
{
	g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
	struct candidate candidate = candidate_of(file);

	for (guint i = 0; i < places->len; i++) {
		const struct place *place = places->pdata[i];

		if (place->file == file && !place->name)
			g_ptr_array_add(addresses, g_strdup_printf("*:0x%" PRIx64, place->address));
	}
	g_ptr_array_add(addresses, NULL);

	struct selection *selection = selection_create((char **)addresses->pdata, NULL, NULL);
	g_autoptr(GPtrArray) choices = selection_choose(selection, &candidate);

	selection_destroy(selection);
	for (guint i = 0; i < choices->len; i++)
		name_by_choice(file, choices->pdata[i]);
	for (guint i = 0; i < places->len; i++) {
		struct place *place = places->pdata[i];

		if (place->file == file && !place->name)
			name_by_symbol(place);
	}
}

void name_places(struct atlas *atlas)
{
	const GPtrArray *places = atlas_places(atlas);

	for (guint i = 0; i < places->len; i++) {
		const struct place *place = places->pdata[i];

		if (!place->name)
			name_in_file(places, place->file);
	}
}

void add_selected_places(struct atlas *atlas, struct atlas_file *file, struct selection *selection,
			 GPtrArray *places)
{
	struct candidate candidate = candidate_of(file);
	g_autoptr(GPtrArray) choices = selection_choose(selection, &candidate);

	for (guint i = 0; i < choices->len; i++) {
		const struct choice *choice = choices->pdata[i];

		for (guint j = 0; j < choice->entries->len; j++) {
			uint64_t address =
				g_array_index(choice->entries, struct choice_entry, j).address;

			g_ptr_array_add(places, atlas_place(atlas, file, address));
		}
		name_by_choice(file, choice);
	}
}
