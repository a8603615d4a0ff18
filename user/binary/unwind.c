/* Unwind entries (.eh_frame), for the bounds of functions and for where exceptions land. */
#include <dwarf.h>

#include "binary/internal.h"

/* Enough for the fields that precede the instructions of any entry. */
#define HEAD_BYTES 96

struct indexed_entry {
	uint64_t start, address;
};

/* A CIE: how the entries that refer to it are encoded. */
struct common {
	uint64_t address;
	uint8_t pointer_encoding, table_encoding;
	bool augmented;
};

struct entry {
	struct range range;
	uint64_t exception_table; /* or 0 */
};

struct unwind {
	GArray *index; /* struct indexed_entry, by start */
	struct common recent[8];
};

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
	uint64_t here = cursor->address + cursor->at;
	uint64_t value = 0;

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = cursor_uint(cursor, 8);
		break;
	case DW_EH_PE_udata4:
		value = cursor_uint(cursor, 4);
		break;
	case DW_EH_PE_sdata4:
		value = (int32_t)cursor_uint(cursor, 4);
		break;
	case DW_EH_PE_udata2:
		value = cursor_uint(cursor, 2);
		break;
	case DW_EH_PE_sdata2:
		value = (int16_t)cursor_uint(cursor, 2);
		break;
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		value = cursor_leb128(cursor, encoding & DW_EH_PE_signed);
		break;
	default:
		cursor->failed = true;
	}
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	if ((encoding & 0x70) == DW_EH_PE_datarel)
		return cursor->address + value;
	cursor->failed |= encoding & 0x70;
	return value;
}

static struct cursor read_head(struct binary *binary, uint64_t address, uint8_t *bytes)
{
	size_t size = binary_read(binary, address, bytes, HEAD_BYTES);

	return (struct cursor){ .data = bytes, .size = size, .address = address };
}

static bool read_common(struct binary *binary, uint64_t address, struct common *common)
{
	uint8_t bytes[HEAD_BYTES];
	struct cursor cursor = cursor_at(read_head(binary, address, bytes), 4);
	bool is_common = cursor_uint(&cursor, 4) == 0;
	bool first_version = cursor_uint(&cursor, 1) == 1;
	const char *letters = cursor_string(&cursor);

	*common = (struct common){ address, DW_EH_PE_absptr, DW_EH_PE_omit, *letters == 'z' };
	cursor_leb128(&cursor, false); /* code alignment */
	cursor_leb128(&cursor, true);  /* data alignment */
	if (first_version)
		cursor_take(&cursor, 1); /* the return address's column */
	else
		cursor_leb128(&cursor, false);
	for (; common->augmented && *letters; letters++) {
		if (*letters == 'z')
			cursor_leb128(&cursor, false);
		else if (*letters == 'R')
			common->pointer_encoding = cursor_uint(&cursor, 1);
		else if (*letters == 'L')
			common->table_encoding = cursor_uint(&cursor, 1);
		else if (*letters == 'P')
			read_encoded(&cursor, cursor_uint(&cursor, 1));
	}
	return is_common && !cursor.failed;
}

/* `cursor` is just past the entry's length. False for a CIE. */
static bool parse_entry(struct binary *binary, struct cursor cursor, struct entry *entry)
{
	uint64_t here = cursor.address + cursor.at;
	uint64_t address = here - cursor_uint(&cursor, 4);
	struct common *common =
		&binary->unwind->recent[address / 4 % G_N_ELEMENTS(binary->unwind->recent)];

	if (address == here || !address)
		return false;
	if (common->address != address && !read_common(binary, address, common)) {
		common->address = 0;
		return false;
	}
	*entry = (struct entry){ .range.start = read_encoded(&cursor, common->pointer_encoding) };

	uint64_t size = read_encoded(&cursor, common->pointer_encoding & 0x0f);

	entry->range.end = entry->range.start + size;
	if (common->augmented && cursor_leb128(&cursor, false) &&
	    common->table_encoding != DW_EH_PE_omit)
		entry->exception_table = read_encoded(&cursor, common->table_encoding);
	return !cursor.failed && size && size <= binary->file_size &&
	       binary_in_code(binary, entry->range.start);
}

static void index_from_header(struct binary *binary, const Elf64_Phdr *segment, GArray *index)
{
	g_autofree void *buffer = NULL;
	struct cursor cursor = binary_load(binary, segment->p_vaddr, segment->p_filesz, &buffer);
	struct {
		uint8_t version, frames, count, table;
	} encodings;

	if (!cursor_copy(&cursor, &encodings, sizeof(encodings)) || encodings.version != 1)
		return;
	read_encoded(&cursor, encodings.frames);
	for (uint64_t left = read_encoded(&cursor, encodings.count); left; left--) {
		struct indexed_entry entry;

		entry.start = read_encoded(&cursor, encodings.table);
		entry.address = read_encoded(&cursor, encodings.table);
		if (cursor.failed)
			return;
		g_array_append_val(index, entry);
	}
}

/* Static programs are linked without the header. */
static void index_from_section(struct binary *binary, GArray *index)
{
	struct cursor cursor = section_bytes(image_section(&binary->image, ".eh_frame"));

	while (cursor_left(&cursor)) {
		uint64_t address = cursor.address + cursor.at;
		struct cursor record = cursor_slice(&cursor, cursor_uint(&cursor, 4));
		struct entry entry;

		if (parse_entry(binary, record, &entry)) {
			struct indexed_entry indexed = { entry.range.start, address };

			g_array_append_val(index, indexed);
		}
	}
	g_array_sort(index, compare_leading_address);
}

static const GArray *index_of(struct binary *binary)
{
	if (binary->unwind)
		return binary->unwind->index;

	const Elf64_Phdr *segment = binary_segment(binary, PT_GNU_EH_FRAME);
	GArray *index = g_array_new(FALSE, FALSE, sizeof(struct indexed_entry));

	binary->unwind = g_new0(struct unwind, 1);
	binary->unwind->index = index;
	if (segment)
		index_from_header(binary, segment, index);
	if (!index->len)
		index_from_section(binary, index);
	return index;
}

void unwind_destroy(struct unwind *unwind)
{
	g_array_unref(unwind->index);
	g_free(unwind);
}

static bool entry_at(struct binary *binary, uint64_t address, struct entry *entry)
{
	const GArray *index = index_of(binary);
	size_t before = count_up_to(index, address);
	uint8_t bytes[HEAD_BYTES];

	if (!before)
		return false;

	uint64_t record = g_array_index(index, struct indexed_entry, before - 1).address;

	return parse_entry(binary, cursor_at(read_head(binary, record, bytes), 4), entry) &&
	       address >= entry->range.start && address < entry->range.end;
}

bool unwind_range_at(struct binary *binary, uint64_t address, struct range *range)
{
	struct entry entry;

	if (!entry_at(binary, address, &entry))
		return false;
	*range = entry.range;
	return true;
}

uint64_t unwind_next_start(struct binary *binary, uint64_t address)
{
	const GArray *index = index_of(binary);
	size_t before = count_up_to(index, address);

	return before < index->len ? g_array_index(index, struct indexed_entry, before).start
				   : UINT64_MAX;
}

static void sort_unique_from(GArray *addresses, size_t first)
{
	if (addresses->len == first)
		return;

	uint64_t *values = &g_array_index(addresses, uint64_t, first);
	size_t count = addresses->len - first, kept = 1;

	qsort(values, count, sizeof(*values), compare_leading_address);
	for (size_t i = 1; i < count; i++)
		if (values[i] != values[kept - 1])
			values[kept++] = values[i];
	g_array_set_size(addresses, first + kept);
}

void binary_landing_pads(struct binary *binary, uint64_t start, GArray *addresses)
{
	g_autofree void *buffer = NULL;
	uint8_t bytes[HEAD_BYTES];
	size_t first = addresses->len;
	struct entry entry;

	if (!entry_at(binary, start, &entry) || !entry.exception_table)
		return;

	struct cursor head = read_head(binary, entry.exception_table, bytes);
	uint8_t encoding = cursor_uint(&head, 1);
	uint64_t base =
		encoding == DW_EH_PE_omit ? entry.range.start : read_encoded(&head, encoding);

	if (cursor_uint(&head, 1) != DW_EH_PE_omit)
		cursor_leb128(&head, false); /* where the types are */
	encoding = cursor_uint(&head, 1);

	/* A call site takes at least two bytes of code, and at most 34 of this table. */
	uint64_t size = cursor_leb128(&head, false);
	uint64_t limit = 32 * (entry.range.end - entry.range.start + 1);
	struct cursor sites =
		binary_load(binary, head.address + head.at, MIN(size, limit), &buffer);

	while (!head.failed && cursor_left(&sites)) {
		read_encoded(&sites, encoding); /* the call's start and length */
		read_encoded(&sites, encoding);

		uint64_t pad = base + read_encoded(&sites, encoding);

		cursor_leb128(&sites, false); /* the action */
		if (!sites.failed && pad != base && binary_in_code(binary, pad))
			g_array_append_val(addresses, pad);
	}
	sort_unique_from(addresses, first);
}
