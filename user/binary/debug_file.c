/*
 * Separate debug files. Their names come from the target, so each is opened as if the target's
 * root were ours, only if it is a regular file, and only if it belongs to the binary.
 */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "binary/internal.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MINI_DEBUG_INFO_LIMIT (256UL << 20)
#define CHECKSUM_SIZE_LIMIT (8L << 30)

struct identity {
	const char *build_id; /* or NULL, and then the checksum counts */
	uint32_t checksum;
};

static int open_regular(const char *root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (directory < 0)
		return -1;

	/* Opening a FIFO would block, and opening a device can have effects. */
	int handle = (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
	int fd = -1;

	close(directory);
	if (handle < 0)
		return -1;
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_size >= (off_t)sizeof(Elf64_Ehdr)) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);

		fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(handle);
	return fd;
}

static bool belongs(const struct image *image, const struct identity *identity)
{
	uint8_t block[65536];
	uint32_t checksum = 0;
	struct stat status;

	if (identity->build_id) {
		g_autofree char *build_id = image_build_id(image);

		return !g_strcmp0(build_id, identity->build_id);
	}
	if (fstat(image->fd, &status) || status.st_size > CHECKSUM_SIZE_LIMIT)
		return false;
	for (off_t offset = 0, count; offset < status.st_size; offset += count) {
		count = pread(image->fd, block, sizeof(block), offset);
		if (count <= 0)
			return false;
		checksum = lzma_crc32(block, count, checksum);
	}
	return checksum == identity->checksum;
}

static bool adopt(struct image *image, int fd, const struct identity *identity)
{
	if (image_open(image, fd) && belongs(image, identity))
		return true;
	image_close(image);
	return false;
}

static bool try_path(const struct binary *binary, const char *path, const struct identity *identity,
		     struct image *image)
{
	return (binary->root && adopt(image, open_regular(binary->root, path), identity)) ||
	       adopt(image, open_regular("/", path), identity);
}

static bool try_build_id(const struct binary *binary, const char *build_id, struct image *image)
{
	g_autofree char *path =
		g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", build_id, build_id + 2);

	return try_path(binary, path, &(struct identity){ .build_id = build_id }, image);
}

static bool try_debug_link(const struct binary *binary, struct image *image)
{
	struct cursor link = section_bytes(image_section(&binary->image, ".gnu_debuglink"));
	const char *name = cursor_string(&link);
	struct cursor checksum = cursor_at(link, (link.at + 3) & ~3UL);
	struct identity identity = { binary->build_id, cursor_uint(&checksum, 4) };
	g_autofree char *absolute = g_canonicalize_filename(binary->path, NULL);
	g_autofree char *directory = g_path_get_dirname(absolute);
	static const char *const places[][2] = { { "/", "" },
						 { "/", ".debug" },
						 { DEBUG_DIRECTORY, "" } };

	if (checksum.failed || !*name || strchr(name, '/'))
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path =
			g_build_filename(places[i][0], directory, places[i][1], name, NULL);

		/* The link may have the binary's own name. */
		if (strcmp(path, absolute) != 0 && try_path(binary, path, &identity, image))
			return true;
	}
	return false;
}

/* Loaded on request: with its HTTP and TLS libraries, it would slow every start. */
int binary_fetch_debug_file(const char *build_id)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);

	if (!library)
		return -1;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;

	if (!client)
		return -1;

	int fd = find(client, build_id, 0, NULL);

	end(client);
	if (fd < 0)
		return -1;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static bool try_debuginfod(const struct binary *binary, const char *build_id, struct image *image)
{
	return binary->debuginfod && adopt(image, binary_fetch_debug_file(build_id),
					   &(struct identity){ .build_id = build_id });
}

const struct image *binary_debug_file(struct binary *binary)
{
	const char *build_id = binary->build_id;

	if (binary->debug)
		return binary->debug;
	binary->debug = g_new(struct image, 1);
	*binary->debug = (struct image){ .fd = -1 };
	if (build_id && try_build_id(binary, build_id, binary->debug))
		return binary->debug;
	if (!try_debug_link(binary, binary->debug) && build_id)
		try_debuginfod(binary, build_id, binary->debug);
	return binary->debug;
}

void open_shared_debug_file(struct binary *binary, const char *name, const char *build_id,
			    struct image *image)
{
	g_autofree char *directory = g_path_get_dirname(binary->path);
	g_autofree char *absolute = g_canonicalize_filename(directory, NULL);
	g_autofree char *path = g_canonicalize_filename(name, absolute);

	if (!try_path(binary, path, &(struct identity){ .build_id = build_id }, image) &&
	    !try_build_id(binary, build_id, image))
		try_debuginfod(binary, build_id, image);
}

static bool decompress(struct cursor packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_LIMIT, 0);
	uint8_t block[65536];

	stream.next_in = packed.data;
	stream.avail_in = packed.size;
	while (result == LZMA_OK && stream.total_out < MINI_DEBUG_INFO_LIMIT) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		result = lzma_code(&stream, LZMA_FINISH);
		if (write(fd, block, stream.next_out - block) != stream.next_out - block)
			result = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

void open_mini_debug_info(struct binary *binary, struct image *image)
{
	struct cursor packed = section_bytes(image_section(&binary->image, ".gnu_debugdata"));

	*image = (struct image){ .fd = packed.size ? memfd_create("symbols", MFD_CLOEXEC) : -1 };
	if (image->fd >= 0 && decompress(packed, image->fd))
		image_open(image, image->fd);
	else
		image_close(image);
}
