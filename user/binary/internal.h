/* What the files behind binary.h share. A binary owns everything here. */
#pragma once

#include <elf.h>
#include <libelf.h>

#include "binary/binary.h"
#include "binary/cursor.h"

/* No table that is read whole may be larger. */
#define TABLE_LIMIT (1024UL << 20)

/* An ELF file: the binary itself, or debug information for it. */
struct image {
	int fd;
	Elf *elf;
};

struct symbol_table {
	struct cursor entries, names;
	struct cursor versions; /* may be empty */
};

#define BLOCK_BYTES 4096
#define BLOCK_COUNT 64

/* A recently read part of the file. */
struct block {
	uint64_t offset;
	size_t size;
	uint8_t bytes[BLOCK_BYTES];
};

struct binary {
	struct image image;
	uint64_t file_size;
	char *path, *name, *root, *build_id;
	bool debuginfod, relocatable;
	GArray *segments; /* Elf64_Phdr */
	GArray *code;	  /* struct range */
	GArray *plts;	  /* struct range */
	GPtrArray *kept;  /* buffers that names point into */

	/* NULL until first used. */
	struct block *blocks[BLOCK_COUNT];
	GArray *own_symbols; /* from this file alone, in no order */
	GArray *symbols;
	struct symbol_table symtab; /* its own or its debug file's */
	GArray *imports;
	GArray *probes;
	struct dynamic *dynamic;
	struct unwind *unwind;
	struct go_table *go;
	struct sources *sources;
	struct image *debug;
};

/* image.c */
bool image_open(struct image *image, int fd); /* takes `fd`, also on failure */
void image_close(struct image *image);
Elf_Scn *image_section(const struct image *image, const char *name);
/* Empty if `section` is NULL. Lives as long as the image. */
struct cursor section_bytes(Elf_Scn *section);
char *image_build_id(const struct image *image);
char *build_id_text(const uint8_t *bytes, ssize_t size); /* NULL for an absurd size */

/* binary.c */
const Elf64_Phdr *binary_segment(const struct binary *binary, uint32_t type);
/* Up to `size` bytes of one segment. The caller frees `*buffer`; without one, the binary does. */
struct cursor binary_load(struct binary *binary, uint64_t address, uint64_t size, void **buffer);
/* The allocated section around `address`. */
bool binary_section_at(struct binary *binary, uint64_t address, struct range *range);
/* How many elements of a sorted array, each beginning with a uint64_t, are at most `key`. */
size_t count_up_to(const GArray *array, uint64_t key);
int compare_leading_address(const void *left, const void *right);

/* dynamic.c */
const struct symbol_table *dynamic_symbols(struct binary *binary);
/* The name is NULL if the table has no such entry. */
const char *symbol_table_get(const struct symbol_table *table, uint64_t index, Elf64_Sym *entry);
/* The writable segments, as struct cursor. Their words are for pointer_from_word(). */
const GArray *relocated_data(struct binary *binary);
struct pointer pointer_from_word(struct binary *binary, uint64_t word);
void dynamic_destroy(struct dynamic *dynamic);

/* symbols.c */
/* The exported variable around `address`, or NULL. */
const char *exported_variable_at(struct binary *binary, uint64_t address);

/* debug_file.c. An image has no `elf` if nothing was found. */
const struct image *binary_debug_file(struct binary *binary);
void open_mini_debug_info(struct binary *binary, struct image *image);
void open_shared_debug_file(struct binary *binary, const char *name, const char *build_id,
			    struct image *image);

/* unwind.c */
bool unwind_range_at(struct binary *binary, uint64_t address, struct range *range);
uint64_t unwind_next_start(struct binary *binary, uint64_t address); /* or UINT64_MAX */
void unwind_destroy(struct unwind *unwind);

/* go_table.c */
/* Adds the functions that `symbols` lacks, and flags those that it has. */
void go_merge_symbols(struct binary *binary, GArray *symbols);
bool go_source(struct binary *binary, uint64_t address, char **file, uint32_t *line);

/* source.c */
void sources_destroy(struct sources *sources);
