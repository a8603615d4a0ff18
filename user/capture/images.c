#include "capture/images.h"

#include <sys/stat.h>

#include "capture/armory.h"
#include "capture/budget.h"
#include "capture/guide.h"
#include "capture/mapped.h"
#include "capture/outlet.h"
#include "capture/taps.h"
#include "model/error.h"
#include "plan/functions.h"
#include "plan/services.h"

#define PERF_DETACH_MS 115
#define SLOW_DETACH_MS 3000

struct file {
	uint64_t device, inode;
	struct module *module; /* NULL if it cannot be traced */
	struct timespec modified;
	bool chosen; /* something in it is traced */
	bool needs_ptrace;
};

static guint hash_file(gconstpointer key)
{
	return (guint)((const struct file *)key)->inode;
}

static gboolean same_file(gconstpointer left, gconstpointer right)
{
	const struct file *a = left, *b = right;

	return a->device == b->device && a->inode == b->inode;
}

GHashTable *images_create_files(void)
{
	return g_hash_table_new_full(hash_file, same_file, g_free, NULL);
}

static struct timespec modified_at(const struct module *module)
{
	struct stat status = { 0 };

	fstat(binary_fd(module->binary), &status);
	return status.st_mtim;
}

/* LeakSanitizer stops its own threads with ptrace, and a process can have only one ptracer. */
static bool needs_ptrace(struct binary *binary)
{
	size_t count;
	const struct import *imports = binary_imports(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (strcmp(imports[i].name, "ptrace") == 0)
			return true;
	return binary_find(binary, "__lsan_do_leak_check") != NULL;
}

static GPtrArray *choose_functions(const struct capture *capture, const struct candidate *candidate)
{
	const struct capture_options *options = &capture->options;
	GPtrArray *choices = capture->selection ? selection_choose(capture->selection, candidate)
						: g_ptr_array_new();
	g_autoptr(GPtrArray) selectors = g_ptr_array_new();

	if (options->guide)
		options->guide->select(options->guide->data, candidate, selectors);
	if (!selectors->len)
		return choices;
	/* Chosen again as one list, so that no function comes twice. */
	for (char *const *selector = options->include; selector && *selector; selector++)
		g_ptr_array_add(selectors, *selector);
	g_ptr_array_add(selectors, NULL);

	struct selection *all = selection_create((char **)selectors->pdata, options->exclude, NULL);

	if (all) {
		g_ptr_array_unref(choices);
		choices = selection_choose(all, candidate);
	}
	selection_destroy(all);
	return choices;
}

static void plan_choices(struct capture *capture, struct file *file,
			 const struct candidate *candidate)
{
	const struct tap_client *client = capture->options.taps;
	g_autoptr(GPtrArray) choices = choose_functions(capture, candidate);
	g_autoptr(GPtrArray) taps = g_ptr_array_new();
	g_autoptr(GPtrArray) units = g_ptr_array_new();

	if (client)
		client->choose(client->data, capture, candidate, taps);
	/* A tap names its regions only as it fires, so any of them may be one that is watched. */
	for (guint i = 0; capture->never_sampled && i < taps->len; i++)
		((struct tap *)taps->pdata[i])->never_sampled = true;
	plan_functions(&capture->plan, file->module, choices, taps, units);
	file->chosen = choices->len || taps->len;
	for (guint i = 0; i < units->len; i++) {
		struct unit *unit = units->pdata[i];
		const struct choice *choice = choices->pdata[i];

		if (!unit)
			continue;
		unit->region.scope =
			capture->scope && selection_covers(capture->scope, candidate, choice);
		unit->never_sampled = unit->region.scope ||
				      (capture->never_sampled &&
				       selection_covers(capture->never_sampled, candidate, choice));
	}
}

static void plan_file(struct capture *capture, struct file *file, const struct process *process,
		      const struct mapping *mapping, GError **error)
{
	struct mapped_file mapped;

	if (!mapped_open(&mapped, process->pid, mapping, process->name, capture->options.debuginfod,
			 error))
		return;
	file->module = plan_add_module(&capture->plan, mapped.candidate.binary);
	file->modified = modified_at(file->module);
	file->needs_ptrace = capture->options.launch && needs_ptrace(file->module->binary);
	if (mapping->main && !capture->executable)
		capture->executable = file->module;
	plan_choices(capture, file, &mapped.candidate);
	plan_control(&capture->plan, file->module);
	if (mapping->loader || mapping->main)
		plan_loader(&capture->plan, file->module);
}

/* NULL if it cannot be opened for now. What is no ELF file is remembered as such. */
static struct file *file_of(struct capture *capture, const struct process *process,
			    const struct mapping *mapping, GError **error)
{
	const struct file key = { .device = mapping->device, .inode = mapping->inode };
	struct file *file = g_hash_table_lookup(capture->files, &key);
	g_autoptr(GError) failure = NULL;

	if (file && file->module) {
		struct timespec modified = modified_at(file->module);

		/* Written over in place, it has other code at our sites. Its users keep the old. */
		if (image_of(process, file->module) ||
		    !memcmp(&modified, &file->modified, sizeof(modified)))
			return file;
	} else if (file && !mapping->main) {
		return file;
	}
	file = g_memdup2(&key, sizeof(key));
	plan_file(capture, file, process, mapping, &failure);
	if (failure && (mapping->main || failure->code == ERROR_LIMIT)) {
		g_propagate_error(error, g_steal_pointer(&failure));
	} else if (failure && failure->code != ERROR_DAMAGED &&
		   failure->code != ERROR_UNSUPPORTED) {
		if (process_live_thread(process->pid))
			tap_skip(capture, "*", mapping->path, failure->message);
	} else {
		g_hash_table_add(capture->files, file);
		return file;
	}
	g_free(file);
	return NULL;
}

/* Whether the image is new to the process. */
static bool map_image(struct process *process, struct module *module, const struct mapping *mapping)
{
	struct image *image = image_of(process, module);
	bool new = !image;
	uint64_t bias;

	if (!binary_bias(module->binary, mapping->start, mapping->offset, &bias))
		return false;
	if (new) {
		g_array_set_size(process->images, MAX(process->images->len, module->id + 1));
		g_array_append_val(process->mapped, module->id);
		image = &g_array_index(process->images, struct image, module->id);
		*image = (struct image){ .module = module,
					 .blind_since = process->stale_since,
					 .armed_at = NEVER };
	}
	/* Of a second copy of the same file, only the callers go unrecognised. */
	if (!image->code.end) {
		image->bias = bias;
		image->code.start = mapping->start;
	}
	if (image->bias == bias)
		image->code.end = mapping->end;
	return new;
}

static void note_armed(struct capture *capture, const struct process *process, struct image *image)
{
	image->armed_at = engine_now(capture);
	if (!image->chosen || image->blind_since == NEVER)
		return;
	outlet_note(capture,
		    &(struct note){ .kind = NOTE_BLIND,
				    .module = binary_name(image->module->binary),
				    .pid = process->pid,
				    .from_ns = outlet_time(&capture->outlet, image->blind_since),
				    .to_ns = outlet_time(&capture->outlet, image->armed_at) });
}

static void warn_of_slow_detach(struct capture *capture, size_t links)
{
	if (links * PERF_DETACH_MS >= SLOW_DETACH_MS && !capture->outlet.started)
		engine_warn(capture,
			    "without multi-uprobe links (Linux 6.6 and later) each probe takes a "
			    "tenth of a "
			    "second to remove, so detaching these %zu will take about %zu s",
			    links, links * PERF_DETACH_MS / 1000);
}

void images_arm(struct capture *capture)
{
	g_autoptr(GList) processes = g_hash_table_get_values(capture->processes);
	size_t perf_links = 0;

	for (const GList *item = processes; item; item = item->next) {
		struct process *process = item->data;

		for (guint i = 0; i < process->mapped->len; i++) {
			const struct image *image = image_by_index(process, i);

			if (image->armed_at != NEVER)
				continue;
			if (process->stand_in || !programs_have_links(capture->programs))
				perf_links += g_hash_table_size(image->module->sites);
			armory_add_image(capture->armory, process, image->module);
		}
	}
	warn_of_slow_detach(capture, perf_links);
	budget_admit(capture);
	engine_settle(capture);
	for (const GList *item = processes; item; item = item->next) {
		const struct process *process = item->data;

		for (guint i = 0; i < process->mapped->len; i++)
			if (image_by_index(process, i)->armed_at == NEVER)
				note_armed(capture, process, image_by_index(process, i));
	}
}

/* The loader reports twice for each library that comes or goes. */
static void explain_loader_hits(struct process *process)
{
	for (guint i = 0; i < process->mapped->len; i++) {
		const struct image *image = image_by_index(process, i);

		if (image->was_mapped != (image->code.end != 0))
			process->unexplained_hits -= 2;
	}
}

bool images_refresh(struct capture *capture, struct process *process, GError **error)
{
	g_autoptr(GArray) mappings = process_mappings(process->pid, error);
	bool added = false;

	if (!mappings)
		return false;
	/* An image keeps its links when it is unmapped, so that it is armed if it comes back. */
	for (guint i = 0; i < process->mapped->len; i++) {
		struct image *image = image_by_index(process, i);

		image->was_mapped = image->code.end != 0;
		image->code = (struct range){ 0 };
	}
	for (guint i = 0; i < mappings->len && !*error && !engine_stopped(capture); i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
		struct file *file = file_of(capture, process, mapping, error);

		if (!file || !file->module || !map_image(process, file->module, mapping))
			continue;
		added = true;
		image_of(process, file->module)->chosen = file->chosen;
		process->needs_ptrace |= file->needs_ptrace;
		if (mapping->writable && file->chosen)
			tap_skip(capture, "*", binary_name(file->module->binary),
				 "its code is writable or shared, and the kernel puts no probe "
				 "there");
	}
	explain_loader_hits(process);
	if (added && capture->may_arm)
		images_arm(capture);
	return added;
}

void images_drop(struct capture *capture, struct process *process)
{
	armory_drop_process(capture->armory, process);
	g_array_set_size(process->images, 0);
	g_array_set_size(process->mapped, 0);
}
