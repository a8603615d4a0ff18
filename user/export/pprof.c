/*
 * pprof's gzipped protocol buffer. Messages written one after another read as one with all their
 * repeated fields, so each string, function and sample goes out as a small Profile of its own.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "analysis/timeline.h"
#include "export/exporter.h"
#include "export/labels.h"
#include "model/text.h"
#include "pprof.pb-c.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define BLOCK_SIZE 16384

struct pprof {
	ProtobufCBuffer buffer;
	FILE *out;
	GByteArray *pending;
	z_stream gzip;
	GHashTable *strings;	/* to their indexes */
	struct id_map mappings; /* from the index of a module's name */
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	g_byte_array_append(((struct pprof *)buffer)->pending, bytes, size);
}

static void compress_pending(struct pprof *pprof, int flush)
{
	uint8_t block[BLOCK_SIZE];

	pprof->gzip.next_in = pprof->pending->data;
	pprof->gzip.avail_in = pprof->pending->len;
	do {
		pprof->gzip.next_out = block;
		pprof->gzip.avail_out = sizeof(block);
		deflate(&pprof->gzip, flush);
		fwrite(block, 1, sizeof(block) - pprof->gzip.avail_out, pprof->out);
	} while (!pprof->gzip.avail_out);
	g_byte_array_set_size(pprof->pending, 0);
}

static void put(struct pprof *pprof, Pprof__Profile *piece)
{
	piece->base.descriptor = &pprof__profile__descriptor;
	pprof__profile__pack_to_buffer(piece, &pprof->buffer);
	if (pprof->pending->len >= BLOCK_SIZE)
		compress_pending(pprof, Z_NO_FLUSH);
}

static int64_t string(struct pprof *pprof, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);
	void *known;
	unsigned index = g_hash_table_size(pprof->strings);

	if (g_hash_table_lookup_extended(pprof->strings, text, NULL, &known))
		return GPOINTER_TO_UINT(known);
	put(pprof, &(Pprof__Profile){ .n_strings = 1, .strings = &text });
	g_hash_table_insert(pprof->strings, g_steal_pointer(&text), GUINT_TO_POINTER(index));
	return index;
}

static void put_header(struct pprof *pprof, const struct profile *profile)
{
	g_auto(GStrv) marks = profile_marks(profile, 0);

	string(pprof, "");
	for (int i = 0; i < WEIGHTS; i++) {
		Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *types = &type;

		type.type = string(pprof, weight_names[i]);
		type.unit = string(pprof, i == WEIGHT_CALLS ? "count" : "nanoseconds");
		put(pprof, &(Pprof__Profile){ .n_sample_types = 1, .sample_types = &types });
	}
	for (char **mark = marks; *mark; mark++) {
		int64_t comment = string(pprof, *mark);

		put(pprof, &(Pprof__Profile){ .n_comments = 1, .comments = &comment });
	}
}

/* It says that its names are final, so that pprof does not look for the binary. */
static uint64_t mapping_of(struct pprof *pprof, const struct region *region)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;

	mapping.file = string(pprof, region->module);
	uint32_t *id = id_map_slot(&pprof->mappings, mapping.file);

	if (*id)
		return *id;
	mapping.id = *id = pprof->mappings.count;
	mapping.build_id = string(pprof, region->build_id);
	mapping.has_functions = mapping.has_files = mapping.has_lines = true;
	put(pprof, &(Pprof__Profile){ .n_mappings = 1, .mappings = &mappings });
	return mapping.id;
}

static void put_function(struct pprof *pprof, uint64_t id, const char *name,
			 const struct region *region)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;

	function.id = location.id = line.function_id = id;
	function.name = string(pprof, name);
	function.file = string(pprof, region->file);
	function.start_line = line.line = region->line;
	location.mapping_id = mapping_of(pprof, region);
	location.n_lines = 1;
	location.lines = &lines;
	put(pprof, &(Pprof__Profile){ .n_functions = 1,
				      .functions = &functions,
				      .n_locations = 1,
				      .locations = &locations });
}

static void put_samples(struct pprof *pprof, const struct profile *profile)
{
	static const struct region deeper;
	g_autoptr(GArray) paths = call_paths(profile, MAX_PATH_DEPTH);
	g_autoptr(GArray) labels = region_labels(profile);
	g_autofree bool *defined = g_new0(bool, labels->len);
	uint64_t stack[MAX_PATH_DEPTH + 2]; /* the root is last */

	for (size_t i = 0; i < paths->len; i++) {
		struct call_path path = *call_path_at(paths, i);
		Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
		uint32_t id = path.region_id;

		if (!defined[id])
			put_function(pprof, id + 1, label_at(labels, id)->text,
				     id < profile->regions->len ? profile_region(profile, id)
								: &deeper);
		defined[id] = true;
		sample.n_location_ids = path.depth + 1;
		sample.location_ids = stack + G_N_ELEMENTS(stack) - sample.n_location_ids;
		sample.location_ids[0] = id + 1;
		sample.n_values = WEIGHTS;
		sample.values = path.own;
		put(pprof, &(Pprof__Profile){ .n_samples = 1, .samples = &samples });
	}
}

static void write_pprof(struct export_job *job, const struct profile *profile)
{
	g_autoptr(GByteArray) pending = g_byte_array_new();
	g_autoptr(GHashTable) strings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct pprof pprof = {
		.buffer = { append }, .out = job->out, .pending = pending, .strings = strings
	};

	if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
	put_header(&pprof, profile);
	put_samples(&pprof, profile);
	put(&pprof, &(Pprof__Profile){
			    .time_ns = timeline_unix_ns(profile->anchors, profile->from_ns),
			    .duration_ns = (int64_t)(profile->to_ns - profile->from_ns),
			    .default_sample_type = string(&pprof, weight_names[job->weight]),
		    });
	compress_pending(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	id_map_deinit(&pprof.mappings);
}

const struct exporter pprof_exporter = {
	.name = "pprof",
	.suffixes = ".pprof .pb.gz",
	.binary = true,
	.write = write_pprof,
};
