#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "binary/internal.h"

bool image_open(struct image *image, int fd)
{
	*image = (struct image){ .fd = fd };
	elf_version(EV_CURRENT);
	if (fd >= 0)
		image->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (image->elf && elf_kind(image->elf) == ELF_K_ELF) {
		const Elf64_Ehdr *header = elf64_getehdr(image->elf);

		if (header && header->e_ident[EI_DATA] == ELFDATA2LSB)
			return true;
	}
	image_close(image);
	return false;
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	if (image->fd >= 0)
		close(image->fd);
	*image = (struct image){ .fd = -1 };
}

Elf_Scn *image_section(const struct image *image, const char *name)
{
	size_t names;

	if (!image->elf || elf_getshdrstrndx(image->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_type != SHT_NOBITS &&
		    !g_strcmp0(elf_strptr(image->elf, names, header->sh_name), name))
			return section;
	}
	return NULL;
}

struct cursor section_bytes(Elf_Scn *section)
{
	const Elf64_Shdr *header = elf64_getshdr(section);

	if (!header || header->sh_size > TABLE_LIMIT)
		return (struct cursor){ 0 };

	const Elf_Data *data = elf_rawdata(section, NULL);

	if (!data || !data->d_buf)
		return (struct cursor){ 0 };
	return (struct cursor){ .data = data->d_buf,
				.size = data->d_size,
				.address = header->sh_addr };
}

char *build_id_text(const uint8_t *bytes, ssize_t size)
{
	if (size < 2 || size > 64)
		return NULL;

	GString *text = g_string_new(NULL);

	for (ssize_t i = 0; i < size; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return g_string_free(text, FALSE);
}

char *image_build_id(const struct image *image)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(image->elf, &bytes);

	return build_id_text(bytes, size);
}
