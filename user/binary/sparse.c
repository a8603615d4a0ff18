#include "binary/sparse.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define FILE_LIMIT (64L << 30)

void sparse_load(struct sparse *sparse, const void *start, uint64_t size)
{
	uint64_t offset = (uintptr_t)start - (uintptr_t)sparse->bytes;

	if (offset >= sparse->size)
		return;

	uint64_t end = offset + MIN(MIN(size, TABLE_LIMIT), sparse->size - offset);

	for (uint64_t page = offset / PAGE_BYTES; page * PAGE_BYTES < end; page++) {
		uint64_t first = page;

		while (page * PAGE_BYTES < end && !sparse->loaded[page])
			sparse->loaded[page++] = true;
		/* What cannot be read stays zero, which is as good as damaged. */
		if (page > first &&
		    pread(sparse->image.fd, sparse->bytes + first * PAGE_BYTES,
			  (page - first) * PAGE_BYTES, (off_t)first * PAGE_BYTES) < 0)
			return;
	}
}

static struct cursor load_part(struct sparse *sparse, uint64_t offset, uint64_t size, bool whole)
{
	struct cursor file =
		cursor_at((struct cursor){ .data = sparse->bytes, .size = sparse->size }, offset);
	struct cursor part = cursor_slice(&file, size);

	if (whole)
		sparse_load(sparse, part.data, part.size);
	return part;
}

bool sparse_init(struct sparse *sparse, const struct image *file)
{
	const Elf64_Ehdr *header = elf64_getehdr(file->elf);
	size_t count, names;
	struct stat status;

	*sparse = (struct sparse){ .image.fd = file->fd };
	if (!header || elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names) ||
	    fstat(file->fd, &status) || status.st_size > FILE_LIMIT)
		return false;

	const Elf64_Shdr *table = elf64_getshdr(elf_getscn(file->elf, names));
	/* The extra byte ends a string that the file leaves open. */
	void *bytes = table ? mmap(NULL, status.st_size + 1, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
			    : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return false;
	madvise(bytes, status.st_size, MADV_NOHUGEPAGE);
	sparse->bytes = bytes;
	sparse->size = status.st_size;
	sparse->loaded = g_malloc0(sparse->size / PAGE_BYTES + 1);
	load_part(sparse, 0, sizeof(*header), true);
	load_part(sparse, header->e_shoff, count * sizeof(*table), true);
	load_part(sparse, table->sh_offset, table->sh_size, true);
	/* libelf would use section headers where they lie, however they are aligned. */
	if (header->e_shoff % _Alignof(Elf64_Shdr) == 0)
		sparse->image.elf = elf_memory(bytes, sparse->size);
	return elf64_getehdr(sparse->image.elf);
}

void sparse_deinit(struct sparse *sparse)
{
	elf_end(sparse->image.elf);
	if (sparse->bytes)
		munmap(sparse->bytes, sparse->size + 1);
	g_free(sparse->loaded);
}

struct cursor sparse_debug_section(struct sparse *sparse, const char *name, bool whole)
{
	g_autofree char *plain = g_strconcat(".debug_", name, NULL);
	g_autofree char *old_style = g_strconcat(".zdebug_", name, NULL);
	const Elf64_Shdr *header = elf64_getshdr(image_section(&sparse->image, plain));

	if (header && !(header->sh_flags & SHF_COMPRESSED))
		return load_part(sparse, header->sh_offset, header->sh_size, whole);
	header = header ? header : elf64_getshdr(image_section(&sparse->image, old_style));
	if (header)
		load_part(sparse, header->sh_offset, header->sh_size, true);
	return (struct cursor){ 0 };
}
