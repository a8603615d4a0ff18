#include "cli/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "binary/binary.h"
#include "cli/cli.h"
#include "model/error.h"
#include "plan/selection.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK)

struct symbols {
	GPtrArray *directories;
	GHashTable *binaries; /* by build id; NULL for one that was not found */
	GHashTable *unused;   /* build id to the path of a given file */
	struct binary_options options;
};

static struct binary *open_binary(const struct symbols *symbols, const char *path, GError **error)
{
	int fd = open(path, OPEN_FLAGS);

	if (fd >= 0)
		return binary_open(fd, path, &symbols->options, error);
	g_set_error(error, SPENT_ERROR, ERROR_SYSTEM, "cannot read %s: %s", path,
		    g_strerror(errno));
	return NULL;
}

static void close_binary(void *binary)
{
	if (binary)
		binary_close(binary);
}

static bool add_path(struct symbols *symbols, const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
		g_ptr_array_add(symbols->directories, g_strdup(path));
		return true;
	}
	struct binary *binary = open_binary(symbols, path, error);

	if (!binary)
		return false;
	if (!binary_build_id(binary)) {
		binary_close(binary);
		return fail(error, ERROR_USAGE, "%s has no build id to match it with a recording",
			    path);
	}
	g_hash_table_insert(symbols->unused, g_strdup(binary_build_id(binary)), g_strdup(path));
	g_hash_table_insert(symbols->binaries, g_strdup(binary_build_id(binary)), binary);
	return true;
}

struct symbols *symbols_create(char *const *paths, bool debuginfod, GError **error)
{
	struct symbols *symbols = g_new(struct symbols, 1);

	*symbols = (struct symbols){
		g_ptr_array_new_with_free_func(g_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_binary),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		{ .debuginfod = debuginfod },
	};
	for (; paths && *paths; paths++) {
		if (!add_path(symbols, *paths, error)) {
			symbols_destroy(symbols);
			return NULL;
		}
	}
	g_ptr_array_add(symbols->directories, g_strdup("/usr/lib/debug"));
	return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
	if (!symbols)
		return;
	g_ptr_array_unref(symbols->directories);
	g_hash_table_unref(symbols->binaries);
	g_hash_table_unref(symbols->unused);
	g_free(symbols);
}

/* Takes `fd`, which may be -1. NULL unless the file is of that build. */
static struct binary *open_build(const struct symbols *symbols, int fd, const char *path,
				 const char *build_id)
{
	struct binary *binary = fd < 0 ? NULL : binary_open(fd, path, &symbols->options, NULL);

	if (binary && g_strcmp0(binary_build_id(binary), build_id) != 0)
		g_clear_pointer(&binary, binary_close);
	return binary;
}

static struct binary *find_binary(struct symbols *symbols, const char *build_id)
{
	void *binary = NULL;

	/* The id comes from the recording, and becomes part of a path. */
	if (strlen(build_id) < 4 || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	if (g_hash_table_lookup_extended(symbols->binaries, build_id, NULL, &binary))
		return binary;
	for (size_t i = 0; !binary && i < symbols->directories->len; i++) {
		g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug",
							(char *)symbols->directories->pdata[i],
							build_id, build_id + 2);

		binary = open_build(symbols, open(path, OPEN_FLAGS), path, build_id);
	}
	if (!binary && symbols->options.debuginfod) {
		binary = open_build(symbols, binary_fetch_debug_file(build_id), build_id, build_id);
		if (!binary)
			cli_say("no server in $DEBUGINFOD_URLS gave the symbols of build %s",
				build_id);
	}
	g_hash_table_insert(symbols->binaries, g_strdup(build_id), binary);
	return binary;
}

static bool is_unnamed(const struct region *region)
{
	g_autofree char *suffix = g_strdup_printf("+0x%" PRIx64, region->address);

	return g_str_has_suffix(region->name, suffix);
}

/* The row that a live run would have made of the function. The caller frees the array. */
static GPtrArray *choose_at(struct binary *binary, uint64_t address)
{
	g_autofree char *selector = g_strdup_printf("*:0x%" PRIx64, address);
	struct selection *selection = selection_create((char *[]){ selector, NULL }, NULL, NULL);
	GPtrArray *choices = selection_choose(selection, &(struct candidate){ .binary = binary });

	selection_destroy(selection);
	return choices;
}

void symbols_name(struct symbols *symbols, struct region *region)
{
	struct binary *binary = region->build_id && is_unnamed(region)
					? find_binary(symbols, region->build_id)
					: NULL;
	g_autoptr(GPtrArray) choices = binary ? choose_at(binary, region->address) : NULL;
	const struct choice *choice = choices && choices->len ? choices->pdata[0] : NULL;

	if (!choice || !choice->symbols->len)
		return;
	g_autoptr(GStrvBuilder) aliases = g_strv_builder_new();

	g_strv_builder_add(aliases, region->name);
	if (choice->region.aliases)
		g_strv_builder_addv(aliases, (const char **)choice->region.aliases);
	g_strfreev(region->aliases);
	g_free(region->name);
	region->aliases = g_strv_builder_end(aliases);
	region->name = g_strdup(choice->region.name);
	if (!region->file)
		binary_source(binary, region->address, &region->file, &region->line);
	g_hash_table_remove(symbols->unused, region->build_id);
}

static void warn_unused(void *build_id, void *path, void *unused)
{
	(void)unused;
	cli_say("%s named nothing: no unnamed function here is from build %s", (char *)path,
		(char *)build_id);
}

void symbols_warn(const struct symbols *symbols)
{
	g_hash_table_foreach(symbols->unused, warn_unused, NULL);
}
