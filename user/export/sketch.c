#include "export/sketch.h"

#include "export/labels.h"

#define FIRST_GRAIN_NS 1000

struct sketch *sketch_create(void)
{
	struct sketch *sketch = g_new0(struct sketch, 1);

	lanes_init(&sketch->lanes);
	sketch->levels = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	sketch->names = g_ptr_array_new_with_free_func(g_free);
	return sketch;
}

void sketch_destroy(struct sketch *sketch)
{
	lanes_deinit(&sketch->lanes);
	g_ptr_array_unref(sketch->levels);
	g_ptr_array_unref(sketch->names);
	id_map_deinit(&sketch->name_of_region);
	g_free(sketch);
}

void sketch_begin_run(void *data, const struct export_run *run)
{
	struct sketch *sketch = data;

	lanes_begin_run(&sketch->lanes, run);
	id_map_deinit(&sketch->name_of_region);
}

static bool absorb(struct stroke *into, const struct stroke *next, uint64_t grain_ns)
{
	if (!grain_ns || less(next->end_ns, into->begin_ns) > grain_ns)
		return false;
	into->end_ns = MAX(into->end_ns, next->end_ns);
	into->calls += next->calls;
	into->busy_ns += next->busy_ns;
	into->marks |= next->marks;
	if (next->longest_ns > into->longest_ns) {
		into->longest_ns = next->longest_ns;
		into->name = next->name;
	}
	return true;
}

static void coarsen_level(void *array, void *data)
{
	GArray *level = array;
	struct sketch *sketch = data;
	struct stroke *strokes = (struct stroke *)level->data;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < level->len; i++) {
		if (!kept || !absorb(&strokes[kept - 1], &strokes[i], sketch->grain_ns))
			strokes[kept++] = strokes[i];
	}
	sketch->stroke_count -= level->len - kept;
	g_array_set_size(level, kept);
}

/* This ends, since a grain as long as all time leaves one stroke a level. */
static void coarsen(struct sketch *sketch)
{
	while (sketch->stroke_count > MAX_STROKES * 3 / 4) {
		sketch->grain_ns = sketch->grain_ns > UINT64_MAX / 2
					   ? UINT64_MAX
					   : MAX(FIRST_GRAIN_NS, 2 * sketch->grain_ns);
		for (size_t i = 0; i < sketch->levels->len; i++)
			g_ptr_array_foreach(sketch->levels->pdata[i], coarsen_level, sketch);
	}
}

static GArray *level_of(struct sketch *sketch, uint32_t lane, uint32_t depth)
{
	while (sketch->levels->len <= lane)
		g_ptr_array_add(sketch->levels,
				g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref));
	GPtrArray *levels = sketch->levels->pdata[lane];

	if (depth >= MAX_SKETCH_DEPTH)
		return NULL;
	for (; levels->len <= depth; sketch->level_count++) {
		if (sketch->level_count >= MAX_SKETCH_LEVELS)
			return NULL;
		g_ptr_array_add(levels, g_array_new(FALSE, FALSE, sizeof(struct stroke)));
	}
	return levels->pdata[depth];
}

static uint32_t name_of(struct sketch *sketch, const struct call *call)
{
	uint32_t *name = id_map_slot(&sketch->name_of_region, call->region_id);

	if (!*name) {
		g_ptr_array_add(sketch->names, plain_label(call->region));
		*name = sketch->names->len;
	}
	return *name - 1;
}

void sketch_add(void *data, const struct call *call)
{
	static const uint32_t marks[] = { [ENDED_UNWOUND] = STROKE_UNWOUND,
					  [ENDED_OPEN] = STROKE_OPEN,
					  [ENDED_UNMEASURED] = STROKE_UNMEASURED };
	struct sketch *sketch = data;
	struct placed_call placed = lanes_place(&sketch->lanes, call);
	GArray *level = level_of(sketch, placed.lane->index, call->depth);

	if (!level) {
		sketch->omitted++;
		return;
	}
	struct stroke stroke = {
		.begin_ns = placed.begin_ns,
		.end_ns = placed.end_ns,
		.calls = 1,
		.busy_ns = less(placed.end_ns, placed.begin_ns),
		.longest_ns = less(placed.end_ns, placed.begin_ns),
		.name = name_of(sketch, call),
		.marks = marks[call_ending(call)] | (placed.clipped ? STROKE_CLIPPED : 0),
	};

	if (level->len &&
	    absorb(&g_array_index(level, struct stroke, level->len - 1), &stroke, sketch->grain_ns))
		return;
	g_array_append_val(level, stroke);
	if (++sketch->stroke_count > MAX_STROKES)
		coarsen(sketch);
}
