#include "store/format.h"

#include <string.h>
#include <zlib.h>

uint32_t checksum(const void *data, size_t size)
{
	return (uint32_t)crc32_z(0, data, size);
}

void chunk_begin(struct bytes *out)
{
	out->size = 0;
	bytes_reserve(out, sizeof(struct chunk_header));
	out->size = sizeof(struct chunk_header);
}

static void compress_part(struct bytes *out, ZSTD_CCtx *zstd, const struct bytes *part,
			  ZSTD_EndDirective ending)
{
	ZSTD_inBuffer input = { part->data, part->size, 0 };
	size_t left;

	do {
		bytes_reserve(out, ZSTD_CStreamOutSize());
		ZSTD_outBuffer output = { out->data, out->capacity, out->size };

		left = ZSTD_compressStream2(zstd, &output, &input, ending);
		/* Only a lack of memory can cause it, which ends the program in GLib too. */
		if (ZSTD_isError(left))
			g_error("zstd: %s", ZSTD_getErrorName(left));
		out->size = output.pos;
	} while (left);
}

void chunk_add_section(struct bytes *out, struct section_header *section, ZSTD_CCtx *zstd,
		       const struct bytes *parts, size_t count)
{
	size_t start = out->size, size = 0;

	for (size_t i = 0; i < count; i++)
		size += parts[i].size;
	for (size_t i = 0; size && i < count; i++)
		compress_part(out, zstd, &parts[i], i + 1 < count ? ZSTD_e_flush : ZSTD_e_end);
	section->size = (uint32_t)size;
	section->stored_size = (uint32_t)(out->size - start);
	section->crc = checksum(out->data + start, section->stored_size);
}

void chunk_end(struct bytes *out, struct chunk_header *header)
{
	header->crc = checksum(header, offsetof(struct chunk_header, crc));
	memcpy(out->data, header, sizeof(*header));
}
