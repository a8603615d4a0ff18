/* Which files a process runs, and how to open them. */
#include "process/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "model/error.h"
#include "process/procfs.h"

#define DELETED " (deleted)"

/* One line of /proc/PID/maps. Its path points into the text. */
struct area {
	struct mapping mapping;
	bool executable;
};

static bool parse_area(char *line, struct area *area)
{
	struct mapping *mapping = &area->mapping;
	char *at = line;

	*area = (struct area){ 0 };
	mapping->start = g_ascii_strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	mapping->end = g_ascii_strtoull(at + 1, &at, 16);
	if (strnlen(at, sizeof(" rwxp")) < sizeof(" rwxp"))
		return false;
	area->executable = at[3] == 'x';
	mapping->writable = at[2] == 'w' || at[4] == 's';
	mapping->offset = g_ascii_strtoull(at + 5, &at, 16);

	unsigned major_number = (unsigned)g_ascii_strtoull(at, &at, 16);

	if (*at != ':')
		return false;
	mapping->device = makedev(major_number, (unsigned)g_ascii_strtoull(at + 1, &at, 16));
	mapping->inode = g_ascii_strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	return mapping->inode && mapping->path[0] == '/';
}

/* The areas that map files. Cuts `maps` into lines. */
static GArray *parse_areas(char *maps)
{
	GArray *areas = g_array_new(false, false, sizeof(struct area));
	struct area area;

	for (char *line; (line = strsep(&maps, "\n"));)
		if (parse_area(line, &area))
			g_array_append_val(areas, area);
	return areas;
}

static const struct mapping *mapping_at(const GArray *areas, uint64_t address)
{
	for (guint i = 0; i < areas->len; i++) {
		const struct mapping *mapping = &g_array_index(areas, struct area, i).mapping;

		if (address >= mapping->start && address < mapping->end)
			return mapping;
	}
	return NULL;
}

static bool same_file(const struct mapping *a, const struct mapping *b)
{
	return a && b && a->device == b->device && a->inode == b->inode;
}

static uint64_t loader_base(pid_t tid)
{
	size_t size = 0;
	g_autofree Elf64_auxv_t *vector = (void *)procfs_read(tid, "auxv", &size);

	for (size_t i = 0; vector && i < size / sizeof(*vector); i++)
		if (vector[i].a_type == AT_BASE)
			return vector[i].a_un.a_val;
	return 0;
}

/* For when the loader is run as a command, and for when only its owner may read auxv. */
static bool named_as_loader(const struct mapping *mapping)
{
	const char *name = strrchr(mapping->path, '/') + 1;

	return g_pattern_match_simple("ld-*.so*", name) || g_str_has_prefix(name, "ld.so");
}

/* In `ld.so OPTIONS PROGRAM`, the first argument that is a mapped file. */
static const struct mapping *program_of_loader(pid_t tid, const GArray *areas)
{
	size_t size = 0;
	g_autofree char *arguments = procfs_read(tid, "cmdline", &size);

	for (size_t at = 0; arguments && at < size; at += strlen(arguments + at) + 1) {
		g_autofree char *name = g_path_get_basename(arguments + at);

		for (guint i = 0; i < areas->len; i++) {
			const struct area *area = &g_array_index(areas, struct area, i);

			if (area->executable && !named_as_loader(&area->mapping) &&
			    g_str_equal(strrchr(area->mapping.path, '/') + 1, name))
				return &area->mapping;
		}
	}
	return NULL;
}

/* /proc shows paths from our root, or from that of their mount namespace, even under chroot. */
static char *path_within(const char *root, const char *shown)
{
	size_t skip = root && g_str_has_prefix(shown, root) ? strlen(root) : 0;
	GString *path = g_string_new(shown[skip] == '/' ? shown + skip : shown);

	if (g_str_has_suffix(path->str, DELETED))
		g_string_truncate(path, path->len - strlen(DELETED));
	g_string_replace(path, "\\012", "\n", 0);
	return g_string_free(path, false);
}

static void mapping_deinit(void *mapping)
{
	g_free(((struct mapping *)mapping)->path);
}

static GArray *executable_mappings(pid_t tid, const GArray *areas)
{
	GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
	g_autofree char *root_link = g_strdup_printf("/proc/%d/root", tid);
	g_autofree char *root = g_file_read_link(root_link, NULL);
	const struct mapping *program = mapping_at(areas, procfs_stat_number(tid, STAT_CODE_START));
	const struct mapping *loader = mapping_at(areas, loader_base(tid));

	if (!loader && program && named_as_loader(program))
		program = program_of_loader(tid, areas);
	g_array_set_clear_func(mappings, mapping_deinit);
	for (guint i = 0; i < areas->len; i++) {
		const struct area *area = &g_array_index(areas, struct area, i);
		struct mapping mapping = area->mapping;

		if (!area->executable)
			continue;
		mapping.main = same_file(&mapping, program);
		mapping.loader = loader ? same_file(&mapping, loader) : named_as_loader(&mapping);
		mapping.path = path_within(root, mapping.path);
		g_array_append_val(mappings, mapping);
	}
	return mappings;
}

GArray *process_mappings(pid_t pid, GError **error)
{
	pid_t tid = process_live_thread(pid);
	g_autofree char *maps = procfs_read(tid, "maps", NULL);

	if (!maps || !maps[0]) {
		if (process_check(pid, error))
			g_set_error(error, SPENT_ERROR, ERROR_SYSTEM, "cannot read /proc/%d/maps",
				    pid);
		return NULL;
	}

	g_autoptr(GArray) areas = parse_areas(maps);

	return executable_mappings(tid, areas);
}

static int compare_to_mapping(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct mapping *mapping = element;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *mapping_containing(const GArray *mappings, uint64_t address)
{
	if (!mappings || !mappings->len)
		return NULL;
	return bsearch(&address, mappings->data, mappings->len, sizeof(struct mapping),
		       compare_to_mapping);
}

/* On overlayfs and btrfs, stat and maps number one file differently. So map it, and compare. */
static bool maps_alike(int fd, const struct mapping *mapping)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return false;

	g_autofree char *maps = procfs_read(gettid(), "maps", NULL);
	g_autoptr(GArray) areas = parse_areas(maps);

	munmap(page, 1);
	return same_file(mapping_at(areas, (uintptr_t)page), mapping);
}

/*
 * The target decides what is at `path`, so a device or a pipe there must not be opened. `*cause`
 * keeps the first reason for failure that says more than "not this file".
 */
static int open_if_mapped(const char *path, const struct mapping *mapping, int *cause)
{
	int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	int fd = -1;

	if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode)) {
		g_autofree char *again = g_strdup_printf("/proc/thread-self/fd/%d", handle);

		fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0 && !*cause)
			*cause = errno;
	} else if (handle < 0 && errno == EMFILE) {
		*cause = errno;
	}
	if (handle >= 0)
		close(handle);
	if (fd < 0 || (status.st_dev == mapping->device && status.st_ino == mapping->inode) ||
	    maps_alike(fd, mapping))
		return fd;
	close(fd);
	return -1;
}

/* A memfd or a deleted library may still be open in the process. */
static int open_from_descriptors(pid_t tid, const struct mapping *mapping, int *cause)
{
	g_autofree char *directory = g_strdup_printf("/proc/%d/fd", tid);
	g_autoptr(GArray) numbers = procfs_ids(directory);
	int fd = -1;

	for (guint i = 0; fd < 0 && i < numbers->len; i++) {
		g_autofree char *path =
			g_strdup_printf("%s/%d", directory, g_array_index(numbers, pid_t, i));
		g_autofree char *target = g_file_read_link(path, NULL);

		if (target && strstr(target, mapping->path))
			fd = open_if_mapped(path, mapping, cause);
	}
	return fd;
}

static void explain_unopened(pid_t pid, const struct mapping *mapping, int cause, GError **error)
{
	if (!process_check(pid, error))
		return;
	if (cause && cause != EACCES)
		g_set_error(error, SPENT_ERROR, cause == EMFILE ? ERROR_LIMIT : ERROR_SYSTEM,
			    "cannot open %s of process %d: %s", mapping->path, pid,
			    g_strerror(cause));
	else
		g_set_error(
			error, SPENT_ERROR, ERROR_PRIVILEGE, "cannot open %s of process %d: %s",
			mapping->path, pid,
			cause ? "reading it takes CAP_DAC_READ_SEARCH"
			      : "it is no longer at that path, or not open to this user; reaching "
				"it takes CAP_CHECKPOINT_RESTORE and CAP_DAC_READ_SEARCH");
}

int process_open_mapping(pid_t pid, const struct mapping *mapping, GError **error)
{
	pid_t tid = process_live_thread(pid);
	g_autofree char *direct = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						  mapping->start, mapping->end);
	g_autofree char *rooted = g_strdup_printf("/proc/%d/root%s", tid, mapping->path);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	/* The bare path finds a file that was mapped before a chroot. */
	const char *paths[] = { direct, rooted, mapping->main ? program : NULL, mapping->path };
	int cause = 0;
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(paths); i++)
		if (paths[i])
			fd = open_if_mapped(paths[i], mapping, &cause);
	if (fd < 0)
		fd = open_from_descriptors(tid, mapping, &cause);
	if (fd < 0)
		explain_unopened(pid, mapping, cause, error);
	return fd;
}
