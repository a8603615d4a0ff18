/* Processes as /proc shows them, on this program and on children of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/package.h"
#include "process/process.h"

static const char known_text[] = "the same address in a forked child";

static const struct mapping *find(const GArray *mappings, const void *address)
{
	for (guint i = 0; i < mappings->len; i++) {
		const struct mapping *mapping = &g_array_index(mappings, struct mapping, i);

		if ((uintptr_t)address >= mapping->start && (uintptr_t)address < mapping->end)
			return mapping;
	}
	fail_msg("nothing is mapped at %p", address);
	return NULL;
}

static void assert_opens(pid_t pid, const struct mapping *mapping, const char *contents)
{
	int fd = process_open_mapping(pid, mapping, NULL);
	char start[16] = "";

	assert_int_equal(pread(fd, start, strlen(contents), 0), strlen(contents));
	assert_string_equal(start, contents);
	close(fd);
}

static void assert_refused(pid_t pid, const char *reason)
{
	g_autoptr(GError) error = NULL;

	assert_false(process_check(pid, &error));
	assert_non_null(strstr(error->message, reason));
}

static void knows_program_and_loader(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) mappings = process_mappings(getpid(), NULL);
	g_autofree char *name = process_program_name(getpid());
	int programs = 0, loaders = 0;

	for (guint i = 0; i < mappings->len; i++) {
		programs += g_array_index(mappings, struct mapping, i).main;
		loaders += g_array_index(mappings, struct mapping, i).loader;
	}
	assert_int_equal(programs, 1);
	assert_int_equal(loaders, 1);
	assert_true(find(mappings, (void *)getauxval(AT_ENTRY))->main);
	assert_string_equal(name, "test_process");
}

static void opens_a_replaced_file_with_an_odd_name(void **state G_GNUC_UNUSED)
{
	char directory[] = "build/mapped-XXXXXX";
	g_autofree char *path = g_build_filename(g_mkdtemp(directory), "a b\nc ", NULL);

	assert_true(g_file_set_contents(path, "old", -1, NULL));

	int fd = open(path, O_RDONLY);
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	assert_true(g_file_set_contents(path, "new", -1, NULL));

	g_autoptr(GArray) mappings = process_mappings(getpid(), NULL);
	struct mapping mapping = *find(mappings, code);

	assert_true(g_str_has_suffix(mapping.path, path));
	assert_false(mapping.writable);
	assert_opens(getpid(), &mapping, "old");
	mapping.inode += 1000;
	assert_int_equal(process_open_mapping(getpid(), &mapping, NULL), -1);
	munmap(code, 1);
	close(fd);
	g_remove(path);
	g_remove(directory);
}

static void opens_a_memfd(void **state G_GNUC_UNUSED)
{
	int fd = memfd_create("generated", 0);

	assert_int_equal(write(fd, "code", 4), 4);

	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	g_autoptr(GArray) mappings = process_mappings(getpid(), NULL);

	assert_true(find(mappings, code)->writable);
	assert_opens(getpid(), find(mappings, code), "code");
	munmap(code, 1);
	close(fd);
}

static void *idle(void *unused G_GNUC_UNUSED)
{
	for (;;)
		pause();
	return NULL;
}

static void outlives_the_main_thread(void **state G_GNUC_UNUSED)
{
	char text[sizeof(known_text)];
	pid_t child = fork();

	if (!child) {
		g_thread_new("survivor", idle, NULL);
		syscall(SYS_exit, 0);
	}
	while (process_live_thread(child) == child)
		g_usleep(1000);

	g_autoptr(GArray) mappings = process_mappings(child, NULL);
	g_autoptr(GArray) family = process_descendants(getpid());
	const struct mapping *program = find(mappings, (void *)getauxval(AT_ENTRY));

	assert_true(process_check(child, NULL));
	assert_true(program->main);
	assert_opens(child, program, "\177ELF");
	assert_true(process_read(child, (uintptr_t)known_text, text, sizeof(text)));
	assert_string_equal(text, known_text);
	assert_refused(process_live_thread(child), "is a thread of process");
	assert_int_equal(family->len, 1);
	assert_int_equal(g_array_index(family, pid_t, 0), child);

	kill(child, SIGKILL);
	waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	assert_refused(child, "has exited");
	waitpid(child, NULL, 0);
	assert_refused(child, "no such process");
	assert_refused(0, "no such process");
}

static void lists_a_control_group_with_those_below(void **state G_GNUC_UNUSED)
{
	char top[] = "build/group-XXXXXX";
	g_autofree char *inner = g_build_filename(g_mkdtemp(top), "inner", NULL);
	g_autofree char *top_list = g_build_filename(top, "cgroup.procs", NULL);
	g_autofree char *inner_list = g_build_filename(inner, "cgroup.procs", NULL);
	g_autofree char *members = g_strdup_printf("0\n5000001\n%d\n", getpid());

	assert_null(cgroup_processes(top, NULL));
	g_mkdir(inner, 0700);
	g_file_set_contents(top_list, members, -1, NULL);
	g_file_set_contents(inner_list, "5000002\n", -1, NULL);

	g_autoptr(GArray) pids = cgroup_processes(top, NULL);

	assert_int_equal(pids->len, 2);
	assert_memory_equal(pids->data, ((pid_t[]){ 5000001, 5000002 }), 2 * sizeof(pid_t));
	g_remove(inner_list);
	g_remove(top_list);
	g_remove(inner);
	g_remove(top);
}

static char *debug_package(const char *path, const char *opened)
{
	int fd = open(opened, O_RDONLY);
	char *package = debug_package_of(path, fd);

	close(fd);
	return package;
}

static void names_the_debug_package_of_an_installed_file(void **state G_GNUC_UNUSED)
{
	const char *libc = "/usr/lib/x86_64-linux-gnu/libc.so.6";

	if (access("/etc/debian_version", F_OK))
		skip();

	g_autofree char *of_libc = debug_package(libc, libc);
	g_autofree char *of_make = debug_package("/usr/bin/make", "/usr/bin/make");
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);

	assert_string_equal(of_libc, "libc6-dbg");
	assert_string_equal(of_make, "make-dbgsym");
	assert_null(debug_package(self, self));
	assert_null(debug_package(libc, self));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(knows_program_and_loader),
		cmocka_unit_test(opens_a_replaced_file_with_an_odd_name),
		cmocka_unit_test(opens_a_memfd),
		cmocka_unit_test(outlives_the_main_thread),
		cmocka_unit_test(lists_a_control_group_with_those_below),
		cmocka_unit_test(names_the_debug_package_of_an_installed_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
