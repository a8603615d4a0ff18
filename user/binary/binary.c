/* Opening a binary, and its segments. */
#include <sys/stat.h>
#include <unistd.h>

#include "binary/internal.h"
#include "model/error.h"

#define SEGMENT_LIMIT 256
#define PAGE_BYTES 4096UL

static void read_segments(struct binary *binary)
{
	const Elf64_Phdr *headers = elf64_getphdr(binary->image.elf);
	size_t count;

	if (!headers || elf_getphdrnum(binary->image.elf, &count))
		return;
	for (size_t i = 0; i < MIN(count, SEGMENT_LIMIT); i++) {
		Elf64_Phdr segment = headers[i];

		/* A debug file says where the code is, and holds none of it. */
		if (!segment.p_filesz)
			segment.p_offset = 0;
		if (segment.p_offset > binary->file_size || segment.p_vaddr > INT64_MAX)
			continue;
		segment.p_filesz = MIN(segment.p_filesz, binary->file_size - segment.p_offset);
		g_array_append_val(binary->segments, segment);
		uint64_t size =
			headers[i].p_filesz ? segment.p_filesz : MIN(segment.p_memsz, UINT32_MAX);

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && size) {
			struct range range = { segment.p_vaddr, segment.p_vaddr + size };

			g_array_append_val(binary->code, range);
		}
	}
}

static void find_plts(struct binary *binary)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const Elf64_Shdr *header = elf64_getshdr(image_section(&binary->image, names[i]));

		if (header) {
			struct range range = { header->sh_addr, header->sh_addr + header->sh_size };

			g_array_append_val(binary->plts, range);
		}
	}
}

static bool open_image(struct image *image, int fd, const char *path, uint64_t *size,
		       GError **error)
{
	struct stat status;
	char magic[SELFMAG];

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
		close(fd);
		return fail(error, ERROR_DAMAGED, "%s is not an ELF file", path);
	}
	*size = status.st_size;
	if (!image_open(image, fd))
		return fail(error, ERROR_UNSUPPORTED, "%s is damaged, or is not a 64-bit ELF file",
			    path);

	const Elf64_Ehdr *header = elf64_getehdr(image->elf);

	if (header->e_machine != EM_X86_64)
		return fail(error, ERROR_UNSUPPORTED, "%s is not built for x86-64", path);
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return fail(error, ERROR_UNSUPPORTED, "%s is not a program or a shared library",
			    path);
	return true;
}

struct binary *binary_open(int fd, const char *path, const struct binary_options *options,
			   GError **error)
{
	struct binary *binary = g_new0(struct binary, 1);

	binary->image.fd = -1;
	binary->path = g_strdup(path);
	binary->name = g_path_get_basename(path);
	binary->root = options ? g_strdup(options->root) : NULL;
	binary->debuginfod = options && options->debuginfod;
	binary->segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
	binary->code = g_array_new(FALSE, FALSE, sizeof(struct range));
	binary->plts = g_array_new(FALSE, FALSE, sizeof(struct range));
	binary->kept = g_ptr_array_new_with_free_func(g_free);
	if (!open_image(&binary->image, fd, path, &binary->file_size, error)) {
		binary_close(binary);
		return NULL;
	}
	binary->relocatable = elf64_getehdr(binary->image.elf)->e_type == ET_DYN;
	binary->build_id = image_build_id(&binary->image);
	read_segments(binary);
	find_plts(binary);
	return binary;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	g_clear_pointer(&binary->sources, sources_destroy);
	g_clear_pointer(&binary->unwind, unwind_destroy);
	g_clear_pointer(&binary->dynamic, dynamic_destroy);
	g_clear_pointer(&binary->own_symbols, g_array_unref);
	g_clear_pointer(&binary->symbols, g_array_unref);
	g_clear_pointer(&binary->imports, g_array_unref);
	g_clear_pointer(&binary->probes, g_array_unref);
	if (binary->debug)
		image_close(binary->debug);
	image_close(&binary->image);
	g_ptr_array_unref(binary->kept);
	g_array_unref(binary->segments);
	g_array_unref(binary->code);
	g_array_unref(binary->plts);
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		g_free(binary->blocks[i]);
	g_free(binary->debug);
	g_free(binary->go);
	g_free(binary->path);
	g_free(binary->name);
	g_free(binary->root);
	g_free(binary->build_id);
	g_free(binary);
}

int binary_fd(const struct binary *binary)
{
	return binary->image.fd;
}

const char *binary_name(const struct binary *binary)
{
	return binary->name;
}

const char *binary_build_id(struct binary *binary)
{
	return binary->build_id;
}

bool binary_is_relocatable(const struct binary *binary)
{
	return binary->relocatable;
}

const Elf64_Phdr *binary_segment(const struct binary *binary, uint32_t type)
{
	for (size_t i = 0; i < binary->segments->len; i++) {
		const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);

		if (segment->p_type == type)
			return segment;
	}
	return NULL;
}

static const Elf64_Phdr *segment_at(const struct binary *binary, uint64_t address)
{
	for (size_t i = 0; i < binary->segments->len; i++) {
		const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

/* How many bytes of the file follow `address` in its segment. */
static uint64_t locate(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	const Elf64_Phdr *segment = segment_at(binary, address);

	if (!segment)
		return 0;
	*offset = segment->p_offset + (address - segment->p_vaddr);
	return segment->p_filesz - (address - segment->p_vaddr);
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	return locate(binary, address, offset) > 0;
}

static size_t read_file(const struct binary *binary, uint64_t offset, void *to, size_t size)
{
	ssize_t count = TEMP_FAILURE_RETRY(pread(binary->image.fd, to, size, (off_t)offset));

	return MAX(count, 0);
}

static const struct block *block_at(struct binary *binary, uint64_t offset)
{
	struct block **block = &binary->blocks[offset / BLOCK_BYTES % BLOCK_COUNT];

	offset -= offset % BLOCK_BYTES;
	if (!*block)
		*block = g_new(struct block, 1);
	else if ((*block)->offset == offset)
		return *block;
	(*block)->offset = offset;
	(*block)->size = read_file(binary, offset, (*block)->bytes, BLOCK_BYTES);
	return *block;
}

size_t binary_read(struct binary *binary, uint64_t address, void *to, size_t size)
{
	uint64_t offset = 0, available = locate(binary, address, &offset);
	size_t within = offset % BLOCK_BYTES;

	size = MIN(size, available);
	if (!size || size > BLOCK_BYTES / 4 || within + size > BLOCK_BYTES)
		return read_file(binary, offset, to, size);

	const struct block *block = block_at(binary, offset);

	size = block->size > within ? MIN(size, block->size - within) : 0;
	memcpy(to, block->bytes + within, size);
	return size;
}

struct cursor binary_load(struct binary *binary, uint64_t address, uint64_t size, void **buffer)
{
	uint64_t offset;
	uint64_t available = locate(binary, address, &offset);

	size = MIN(size, MIN(available, TABLE_LIMIT));

	/* The extra byte ends a string that the file leaves open. */
	uint8_t *data = g_malloc(size + 1);

	size = binary_read(binary, address, data, size);
	data[size] = 0;
	if (buffer)
		*buffer = data;
	else
		g_ptr_array_add(binary->kept, data);
	return (struct cursor){ .data = data, .size = size, .address = address };
}

bool binary_bias(const struct binary *binary, uint64_t start, uint64_t offset, uint64_t *bias)
{
	for (size_t i = 0; i < binary->segments->len; i++) {
		const Elf64_Phdr *segment = &g_array_index(binary->segments, Elf64_Phdr, i);

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset >= (segment->p_offset & ~(PAGE_BYTES - 1)) &&
		    offset < segment->p_offset + segment->p_filesz) {
			*bias = start - offset + segment->p_offset - segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const struct range *binary_code(struct binary *binary, size_t *count)
{
	*count = binary->code->len;
	return (const struct range *)binary->code->data;
}

static bool any_holds(const GArray *ranges, uint64_t address)
{
	for (size_t i = 0; i < ranges->len; i++) {
		const struct range *range = &g_array_index(ranges, struct range, i);

		if (address >= range->start && address < range->end)
			return true;
	}
	return false;
}

bool binary_in_code(const struct binary *binary, uint64_t address)
{
	return any_holds(binary->code, address);
}

bool binary_is_constant(const struct binary *binary, uint64_t address)
{
	const Elf64_Phdr *segment = segment_at(binary, address);

	return segment && !(segment->p_flags & PF_W);
}

bool binary_in_plt(struct binary *binary, uint64_t address)
{
	return any_holds(binary->plts, address);
}

bool binary_section_at(struct binary *binary, uint64_t address, struct range *range)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->image.elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && (header->sh_flags & SHF_ALLOC) && header->sh_type != SHT_NOBITS &&
		    address - header->sh_addr < header->sh_size) {
			*range = (struct range){ header->sh_addr,
						 header->sh_addr + header->sh_size };
			return true;
		}
	}
	return false;
}

int compare_leading_address(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

size_t count_up_to(const GArray *array, uint64_t key)
{
	size_t width = g_array_get_element_size((GArray *)array);
	size_t low = 0, high = array->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_leading_address(array->data + middle * width, &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
