/*
 * Usage: baseline BPF_OBJECT PID FILE GLOB
 *
 * What the benchmarks compare against where bpftrace and funclatency would take minutes to attach:
 * a uprobe on each function's first instruction and a uretprobe, on multi-uprobe links. At SIGINT
 * it prints the address, calls and name of each function that ran.
 *
 * It shares no code with spent, so its counts are a second opinion. Uretprobes break many
 * programs: this is never installed.
 */
#include <Zydis/Zydis.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Debian 12's headers predate multi-uprobe links. */
enum {
	UPROBE_MULTI = 48,
	UPROBE_MULTI_RETURN = 1,
};

struct link_request {
	uint32_t program, target, type, link_flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, flags, pid, padding;
};

struct function {
	const char *name;
	uint64_t address, offset;
};

/* False for what the kernel refuses to probe, or may run wrongly. */
static bool can_probe(const char *code, size_t size)
{
	const ZydisInstructionAttributes refused =
		ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_NOTRACK | ZYDIS_ATTRIB_HAS_SEGMENT_CS |
		ZYDIS_ATTRIB_HAS_SEGMENT_DS | ZYDIS_ATTRIB_HAS_SEGMENT_ES |
		ZYDIS_ATTRIB_HAS_SEGMENT_SS;
	ZydisDecodedInstruction first;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &first)) ||
	    first.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || first.attributes & refused)
		return false;
	switch (first.mnemonic) {
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_XCHG:
		return false;
	case ZYDIS_MNEMONIC_NOP:
		return first.length == 1;
	default:
		return true;
	}
}

static Elf_Scn *find_section(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static GArray *find_functions(Elf *elf, const char *glob, unsigned *skipped)
{
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const char *image = elf_rawfile(elf, NULL);
	GElf_Shdr table = { 0 }, text;
	Elf_Scn *symbols = find_section(elf, SHT_SYMTAB, &table);
	Elf_Data *data = elf_getdata(symbols ?: find_section(elf, SHT_DYNSYM, &table), NULL);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		struct function function = { elf_strptr(elf, table.sh_link, symbol.st_name),
					     symbol.st_value, 0 };

		/* A cold part is jumped to, so it has no return address to replace. */
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_shndx ||
		    !symbol.st_size || fnmatch(glob, function.name, 0) ||
		    strstr(function.name, ".cold") ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &text) ||
		    !g_hash_table_add(seen, GSIZE_TO_POINTER(symbol.st_value)))
			continue;
		function.offset = symbol.st_value - text.sh_addr + text.sh_offset;
		if (can_probe(image + function.offset, symbol.st_size))
			g_array_append_val(functions, function);
		else
			++*skipped;
	}
	return functions;
}

static struct bpf_object *load(const char *path)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program = NULL;

	if (!object)
		err(1, "%s", path);
	while ((program = bpf_object__next_program(object, program)))
		bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)UPROBE_MULTI);
	if (bpf_object__load(object))
		err(1, "loading %s", path);
	return object;
}

static void attach(struct bpf_program *program, uint32_t flags, pid_t pid, const char *path,
		   const GArray *functions)
{
	uint64_t *offsets = g_new(uint64_t, functions->len);
	uint64_t *cookies = g_new(uint64_t, functions->len);
	struct link_request request = {
		.program = bpf_program__fd(program),
		.type = UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.cookies = (uintptr_t)cookies,
		.count = functions->len,
		.flags = flags,
		.pid = pid,
	};

	for (unsigned i = 0; i < functions->len; i++) {
		offsets[i] = g_array_index(functions, struct function, i).offset;
		cookies[i] = i;
	}
	if (syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)) < 0)
		err(1, "attaching to %s (needs Linux 6.6)", path);
	g_free(offsets);
	g_free(cookies);
}

static void print_calls(int totals, const GArray *functions)
{
	for (unsigned i = 0; i < functions->len; i++) {
		const struct function *function = &g_array_index(functions, struct function, i);
		uint64_t total[2];

		if (!bpf_map_lookup_elem(totals, &i, total) && total[0])
			printf("%lx %lu %s\n", function->address, total[0], function->name);
	}
}

int main(int argc, char **argv)
{
	/* To the kernel, process 0 means all of them. */
	pid_t pid = argc == 5 ? (pid_t)strtol(argv[2], NULL, 10) : 0;
	struct bpf_object *object;
	unsigned skipped = 0;
	GArray *functions;
	sigset_t stop;
	Elf *elf;

	if (pid <= 0)
		errx(2, "usage: baseline BPF_OBJECT PID FILE GLOB");
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigprocmask(SIG_BLOCK, &stop, NULL);

	elf_version(EV_CURRENT);
	elf = elf_begin(open(argv[3], O_RDONLY), ELF_C_READ_MMAP, NULL);
	if (!elf)
		errx(1, "%s: %s", argv[3], elf_errmsg(-1));
	functions = find_functions(elf, argv[4], &skipped);
	object = load(argv[1]);
	attach(bpf_object__find_program_by_name(object, "leave"), UPROBE_MULTI_RETURN, pid, argv[3],
	       functions);
	attach(bpf_object__find_program_by_name(object, "enter"), 0, pid, argv[3], functions);
	warnx("tracing %u functions, %u skipped", functions->len, skipped);

	sigwaitinfo(&stop, NULL);
	print_calls(bpf_object__find_map_fd_by_name(object, "totals"), functions);
	return 0;
}
