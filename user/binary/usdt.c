#include "binary/usdt.h"

#include "binary/internal.h"

#define NOTE_TYPE 3
#define NOTE_OWNER "stapsdt"
#define NOP 0x90

static struct cursor take_padded(struct cursor *notes, uint64_t size)
{
	struct cursor field = cursor_slice(notes, size);

	cursor_take(notes, MIN(-size & 3, cursor_left(notes)));
	return field;
}

/* The kernel would trust both addresses, and change whatever it found there. */
static const char *refuse(struct binary *binary, const struct usdt_probe *probe)
{
	uint64_t offset;
	uint8_t opcode = 0;

	binary_read(binary, probe->address, &opcode, 1);
	if (opcode != NOP)
		return "its note does not point at a nop";
	if (probe->semaphore &&
	    (probe->semaphore % 2 || !binary_offset_of(binary, probe->semaphore, &offset) ||
	     binary_is_constant(binary, probe->semaphore)))
		return "its semaphore is not in the file's writable data";
	return NULL;
}

static void add_probe(struct binary *binary, struct cursor note, const Elf64_Shdr *base)
{
	struct usdt_probe probe = { .address = cursor_uint(&note, 8) };
	uint64_t linked_base = cursor_uint(&note, 8);

	probe.semaphore = cursor_uint(&note, 8);
	probe.provider = cursor_string(&note);
	probe.name = cursor_string(&note);
	probe.arguments = cursor_string(&note);

	/* A tool that moves the file's sections leaves the notes as they were. */
	uint64_t shift = base && linked_base ? base->sh_addr - linked_base : 0;

	probe.address += shift;
	probe.semaphore += probe.semaphore ? shift : 0;
	/* The linker keeps the notes of code that it discards. */
	if (note.failed || !binary_in_code(binary, probe.address))
		return;
	probe.refusal = refuse(binary, &probe);
	g_array_append_val(binary->probes, probe);
}

const struct usdt_probe *binary_probes(struct binary *binary, size_t *count)
{
	if (!binary->probes) {
		struct cursor notes = section_bytes(image_section(&binary->image, ".note.stapsdt"));
		const Elf64_Shdr *base =
			elf64_getshdr(image_section(&binary->image, ".stapsdt.base"));
		Elf64_Nhdr header;

		binary->probes = g_array_new(FALSE, FALSE, sizeof(struct usdt_probe));
		while (cursor_copy(&notes, &header, sizeof(header))) {
			struct cursor owner = take_padded(&notes, header.n_namesz);
			struct cursor note = take_padded(&notes, header.n_descsz);

			if (header.n_type == NOTE_TYPE &&
			    !strcmp(cursor_string(&owner), NOTE_OWNER))
				add_probe(binary, note, base);
		}
	}
	*count = binary->probes->len;
	return (const struct usdt_probe *)binary->probes->data;
}
