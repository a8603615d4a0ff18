#include "capture/mapped.h"

static bool read_slot(void *data, uint64_t slot, uint64_t *address)
{
	const struct mapped_file *file = data;

	if (!process_read(file->pid, slot + file->bias, address, sizeof(*address)))
		return false;
	*address -= file->bias;
	return true;
}

bool mapped_open(struct mapped_file *file, pid_t pid, const struct mapping *mapping,
		 const char *program_name, bool debuginfod, GError **error)
{
	g_autofree char *root = process_root(pid);
	const struct binary_options options = { .root = root, .debuginfod = debuginfod };
	int fd = process_open_mapping(pid, mapping, error);
	struct binary *binary = fd < 0 ? NULL : binary_open(fd, mapping->path, &options, error);

	if (!binary)
		return false;
	*file = (struct mapped_file){
		.candidate = { .binary = binary,
			       .executable = mapping->main,
			       .program_name = mapping->main ? program_name : NULL,
			       .read_slot = read_slot,
			       .data = file },
		.pid = pid,
	};
	binary_bias(binary, mapping->start, mapping->offset, &file->bias);
	return true;
}
