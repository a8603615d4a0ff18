#include "capture/auto/atlas.h"

#include "capture/mapped.h"
#include "model/units.h"
#include "process/process.h"

/* Mappings are read again after this long, and sooner for an address that is in none. */
#define LAYOUT_AGE_NS NS_PER_S
#define MISSED_AGE_NS (100 * NS_PER_MS)
#define MAX_LAYOUTS 4096

struct layout {
	GArray *mappings; /* NULL once the process has gone */
	uint64_t read_ns;
};

struct atlas {
	bool debuginfod;
	GHashTable *files;   /* by device and inode; NULL for one that cannot be read */
	GHashTable *layouts; /* by pid */
	GPtrArray *places;   /* by id */
};

static void file_destroy(void *data)
{
	struct atlas_file *file = data;

	if (!file)
		return;
	g_hash_table_unref(file->places);
	unwinder_destroy(file->unwinder);
	if (!file->borrowed)
		binary_close(file->binary);
	g_free(file->path);
	g_free(file->program_name);
	g_free(file);
}

static void layout_destroy(void *data)
{
	struct layout *layout = data;

	g_clear_pointer(&layout->mappings, g_array_unref);
	g_free(layout);
}

static void place_destroy(void *data)
{
	struct place *place = data;

	g_free(place->name);
	g_free(place->selector);
	g_free(place);
}

struct atlas *atlas_create(bool debuginfod)
{
	struct atlas *atlas = g_new(struct atlas, 1);

	*atlas = (struct atlas){
		.debuginfod = debuginfod,
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_destroy),
		.layouts = g_hash_table_new_full(NULL, NULL, NULL, layout_destroy),
		.places = g_ptr_array_new_with_free_func(place_destroy),
	};
	return atlas;
}

void atlas_destroy(struct atlas *atlas)
{
	g_hash_table_unref(atlas->files);
	g_hash_table_unref(atlas->layouts);
	g_ptr_array_unref(atlas->places);
	g_free(atlas);
}

static struct atlas_file *file_create(const struct candidate *candidate, const char *path)
{
	struct binary *binary = candidate->binary;
	struct atlas_file file = {
		.binary = binary,
		.unwinder = unwinder_create(binary),
		.path = g_strdup(path),
		.libc = g_str_has_prefix(binary_soname(binary) ?: "", "libc.so"),
		.places = g_hash_table_new(NULL, NULL),
	};

	if (candidate->executable)
		file.program_name = g_strdup(candidate->program_name ?: binary_name(binary));
	return g_memdup2(&file, sizeof(file));
}

static struct atlas_file *open_file(const struct atlas *atlas, pid_t pid,
				    const struct mapping *mapping)
{
	g_autofree char *name = mapping->main ? process_program_name(pid) : NULL;
	struct mapped_file mapped;

	if (!mapped_open(&mapped, pid, mapping, name, atlas->debuginfod, NULL))
		return NULL;
	return file_create(&mapped.candidate, mapping->path);
}

struct atlas_file *atlas_borrow(struct atlas *atlas, const struct candidate *candidate)
{
	struct atlas_file *file = file_create(candidate, binary_name(candidate->binary));

	file->borrowed = true;
	g_hash_table_insert(atlas->files, g_strdup_printf("%p", (void *)file), file);
	return file;
}

static struct atlas_file *file_of(struct atlas *atlas, pid_t pid, const struct mapping *mapping)
{
	char key[40];
	void *file;

	g_snprintf(key, sizeof(key), "%" G_GINT64_MODIFIER "x:%" G_GINT64_MODIFIER "x",
		   mapping->device, mapping->inode);
	if (g_hash_table_lookup_extended(atlas->files, key, NULL, &file))
		return file;
	file = open_file(atlas, pid, mapping);
	/* A process that has ended says nothing about the file. */
	if (file || process_live_thread(pid))
		g_hash_table_insert(atlas->files, g_strdup(key), file);
	return file;
}

static const GArray *mappings_of(struct atlas *atlas, pid_t pid, uint64_t max_age_ns)
{
	struct layout *layout = g_hash_table_lookup(atlas->layouts, GINT_TO_POINTER(pid));
	uint64_t now_ns = (uint64_t)g_get_monotonic_time() * NS_PER_US;

	if (layout && now_ns - layout->read_ns < max_age_ns)
		return layout->mappings;
	if (!layout) {
		if (g_hash_table_size(atlas->layouts) >= MAX_LAYOUTS)
			g_hash_table_remove_all(atlas->layouts);
		layout = g_new0(struct layout, 1);
		g_hash_table_insert(atlas->layouts, GINT_TO_POINTER(pid), layout);
	}

	GArray *mappings = process_mappings(pid, NULL);

	/* Samples may outlive their process. */
	if (mappings) {
		g_clear_pointer(&layout->mappings, g_array_unref);
		layout->mappings = mappings;
	}
	layout->read_ns = now_ns;
	return layout->mappings;
}

static struct atlas_file *locate(struct atlas *atlas, pid_t pid, uint64_t address, uint64_t *bias)
{
	const struct mapping *mapping =
		mapping_containing(mappings_of(atlas, pid, LAYOUT_AGE_NS), address)
			?: mapping_containing(mappings_of(atlas, pid, MISSED_AGE_NS), address);
	struct atlas_file *file = mapping ? file_of(atlas, pid, mapping) : NULL;

	return file && binary_bias(file->binary, mapping->start, mapping->offset, bias) ? file
											: NULL;
}

void atlas_files_of(struct atlas *atlas, pid_t pid, GPtrArray *files)
{
	const GArray *mappings = mappings_of(atlas, pid, 0);

	for (guint i = 0; mappings && i < mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
		struct atlas_file *file = file_of(atlas, pid, mapping);

		if (file && !g_ptr_array_find(files, file, NULL))
			g_ptr_array_insert(files, mapping->main ? 0 : -1, file);
	}
}

struct place *atlas_place(struct atlas *atlas, struct atlas_file *file, uint64_t address)
{
	struct place *place = g_hash_table_lookup(file->places, GSIZE_TO_POINTER(address));

	if (!place) {
		place = g_new(struct place, 1);
		*place = (struct place){ .file = file,
					 .address = address,
					 .id = atlas->places->len };
		place->libc_internal = file->libc && !binary_exports(file->binary, address);
		g_hash_table_insert(file->places, GSIZE_TO_POINTER(address), place);
		g_ptr_array_add(atlas->places, place);
	}
	return place;
}

const GPtrArray *atlas_places(const struct atlas *atlas)
{
	return atlas->places;
}

/* Adds the frame that runs at `address`, and turns `registers` into its caller's. */
static enum unwind_step add_frame(struct atlas *atlas, const struct snapshot *snapshot,
				  uint64_t address, struct registers *registers, struct walk *walk)
{
	struct walked_frame frame = { 0 };
	struct atlas_file *file = locate(atlas, snapshot->pid, address, &frame.bias);
	struct range range;

	address -= frame.bias;

	enum unwind_step step =
		unwinder_step(file ? file->unwinder : NULL, address, registers, &snapshot->stack);

	/* A stub or a signal's trampoline is no call. */
	if (step == UNWIND_INTERRUPTED || (file && binary_in_plt(file->binary, address)))
		return step;
	if (file && binary_range_at(file->binary, address, &range))
		frame.place = atlas_place(atlas, file, range.start);
	if (step == UNWIND_CALLER) {
		frame.slot = registers_sp(registers) - sizeof(uint64_t);
		frame.return_address = registers_ip(registers);
	}
	walk->frames[walk->count++] = frame;
	return step;
}

static bool is_in_libc(const struct walked_frame *frame)
{
	return frame->place && frame->place->file->libc;
}

/* What starts a program or a thread explains nothing. */
static void drop_start_up(struct walk *walk)
{
	if (walk->count > 1)
		walk->count--;
	while (walk->count > 1 && is_in_libc(&walk->frames[walk->count - 1]))
		walk->count--;
}

void atlas_walk(struct atlas *atlas, const struct snapshot *snapshot, struct walk *walk)
{
	struct registers registers = snapshot->registers;
	enum unwind_step step = UNWIND_INTERRUPTED;

	walk->count = 0;
	for (int steps = 0; steps < WALK_LIMIT && step != UNWIND_FAILED; steps++) {
		/* A return address may lie past the end of the function that made the call. */
		uint64_t address = registers_ip(&registers) - (step != UNWIND_INTERRUPTED);

		step = add_frame(atlas, snapshot, address, &registers, walk);
		if (step == UNWIND_OUTERMOST || step == UNWIND_CUT_OFF)
			break;
	}
	walk->whole = step == UNWIND_OUTERMOST;
	if (walk->whole)
		drop_start_up(walk);
	walk->sound = step != UNWIND_FAILED;
}
