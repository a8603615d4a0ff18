#include "capture/self.h"

#include <unistd.h>

#include "binary/x86_64/specimens.h"
#include "model/error.h"
#include "process/process.h"

bool self_open(struct self *self, GError **error)
{
	uintptr_t address = (uintptr_t)specimen_emulated;
	g_autoptr(GArray) mappings = process_mappings(getpid(), error);

	for (guint i = 0; mappings && i < mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);

		if (address < mapping->start || address >= mapping->end)
			continue;
		self->bias = mapping->start - mapping->offset;
		self->file = process_open_mapping(getpid(), mapping, error);
		return self->file >= 0;
	}
	return mappings && fail(error, ERROR_SYSTEM, "cannot find our own code in /proc/self/maps");
}

void self_close(struct self *self)
{
	if (self->file >= 0)
		close(self->file);
	self->file = -1;
}

bool self_probe(const struct self *self, struct programs *programs, specimen_fn *const *specimens,
		size_t count, GArray *links)
{
	size_t step = programs_have_links(programs) ? count : 1;
	uint64_t offsets[MAX_SPECIMENS], cookies[MAX_SPECIMENS], none[MAX_SPECIMENS] = { 0 };

	for (size_t i = 0; i < count; i++) {
		offsets[i] = (uintptr_t)specimens[i] - self->bias;
		cookies[i] = (union cookie){ .window = specimens[i] == specimen_window }.value;
	}
	for (size_t i = 0; i < count; i += step) {
		const struct attachment attachment = {
			.file = self->file,
			.pid = getpid(),
			.perf_tid = programs_have_links(programs) ? 0 : gettid(),
			.sites = { offsets + i, none, cookies + i, step },
		};
		int link = programs_attach(programs, &attachment);

		if (link < 0)
			return false;
		g_array_append_val(links, link);
	}
	return true;
}

bool self_ping(struct self *self, struct programs *programs, specimen_fn *specimen,
	       struct closer *closer)
{
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));

	if ((self->file < 0 && !self_open(self, NULL)) ||
	    !self_probe(self, programs, &specimen, 1, links))
		return false;
	closer_add(closer, g_array_index(links, int, 0));
	return true;
}
