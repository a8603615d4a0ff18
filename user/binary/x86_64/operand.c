#include "binary/x86_64/operand.h"

#include <string.h>

#define UNKNOWN_FORM "the compiler put that argument where spent cannot read it"
#define RIP 0xff

struct location location_of_argument(unsigned number, bool go)
{
	static const uint8_t system_v[] = { 7, 6, 2, 1, 8, 9 };
	static const uint8_t go_internal[] = { 0, 3, 1, 7, 6, 8, 9, 10, 11 };
	unsigned registers = go ? sizeof(go_internal) : sizeof(system_v);

	if (number < registers)
		return (struct location){ .base = (go ? go_internal : system_v)[number],
					  .size = 8 };
	return (struct location){ .base = BASE_STACK,
				  .offset = 8 * (int64_t)(number - registers + 1),
				  .size = 8,
				  .in_memory = true };
}

struct location location_of_result(void)
{
	return (struct location){ .base = 0, .size = 8 };
}

struct location location_of_return_address(void)
{
	return (struct location){ .base = BASE_STACK, .size = 8, .in_memory = true };
}

static bool take(const char **text, char wanted)
{
	bool found = **text == wanted;

	*text += found;
	return found;
}

static bool find_register(const char *name, uint8_t *number, uint8_t *shift)
{
	static const char *const names[][5] = {
		{ "rax", "eax", "ax", "al", "ah" }, { "rcx", "ecx", "cx", "cl", "ch" },
		{ "rdx", "edx", "dx", "dl", "dh" }, { "rbx", "ebx", "bx", "bl", "bh" },
		{ "rsp", "esp", "sp", "spl" },	    { "rbp", "ebp", "bp", "bpl" },
		{ "rsi", "esi", "si", "sil" },	    { "rdi", "edi", "di", "dil" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		for (size_t width = 0; width < G_N_ELEMENTS(*names); width++) {
			if (!g_strcmp0(name, names[i][width])) {
				*number = i;
				*shift = width == 4 ? 8 : 0;
				return true;
			}
		}
	}

	uint64_t numbered = name[0] == 'r' ? g_ascii_strtoull(name + 1, NULL, 10) : 0;

	*number = strcmp(name, "rip") == 0 ? RIP : numbered;
	return *number == RIP || (numbered >= 8 && numbered <= 15);
}

static bool take_register(const char **text, uint8_t *number, uint8_t *shift)
{
	if (!take(text, '%'))
		return false;

	g_autofree char *name = g_strndup(*text, strspn(*text, G_CSET_a_2_z G_CSET_DIGITS));

	*text += strlen(name);
	return find_register(name, number, shift);
}

/* A sum of numbers and at most one symbol: `40+totals`, `totals-8`. */
static const char *take_displacement(const char **text, struct binary *binary,
				     struct location *location)
{
	while (**text && **text != '(') {
		bool negative = !take(text, '+') && take(text, '-');
		size_t length = strspn(*text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$");
		g_autofree char *term = g_strndup(*text, length);
		uint64_t value;

		*text += length;
		if (g_ascii_isdigit(*term))
			value = g_ascii_strtoull(term, NULL, 0);
		else if (!length || negative || location->base == BASE_FILE)
			return UNKNOWN_FORM;
		else if (binary_find_variable(binary, term, &value))
			location->base = BASE_FILE;
		else
			return "that argument is in a variable that the symbol table lacks";
		location->offset =
			(int64_t)((uint64_t)location->offset + (negative ? -value : value));
	}
	return NULL;
}

/* `(base,index,scale)`, after the opening parenthesis. */
static bool take_address(const char **text, struct location *location)
{
	bool symbolic = location->base == BASE_FILE;
	uint8_t base = BASE_NONE, shift;

	if (**text == '%' && !take_register(text, &base, &shift))
		return false;
	/* Only code that is not relocatable adds a register to a symbol, so its bias is 0. */
	if (base != RIP && base != BASE_NONE)
		location->base = base;
	if (take(text, ',')) {
		if (!take_register(text, &location->index, &shift) || location->index == RIP)
			return false;
		location->scale = 1;
		if (take(text, ',') && **text && strchr("1248", **text))
			location->scale = *(*text)++ - '0';
	}
	return take(text, ')') && (base != RIP || symbolic);
}

static const char *parse_operand(struct binary *binary, const char *text, struct location *location)
{
	if (*text == '%')
		return take_register(&text, &location->base, &location->shift) &&
				       location->base != RIP && !*text
			       ? NULL
			       : UNKNOWN_FORM;
	location->in_memory = !take(&text, '$');

	const char *problem = *text ? take_displacement(&text, binary, location) : UNKNOWN_FORM;

	if (problem)
		return problem;
	if (location->in_memory && take(&text, '(') && !take_address(&text, location))
		return UNKNOWN_FORM;
	return *text ? UNKNOWN_FORM : NULL;
}

const char *location_in_note(struct binary *binary, const char *arguments, unsigned number,
			     struct location *location)
{
	for (arguments += strspn(arguments, " "); number && *arguments; number--) {
		arguments += strcspn(arguments, " ");
		arguments += strspn(arguments, " ");
	}
	if (!*arguments)
		return "the probe has no such argument";

	g_autofree char *argument = g_strndup(arguments, strcspn(arguments, " "));
	const char *text = argument;

	*location = (struct location){ .base = BASE_NONE, .size = 8 };
	if (strchr(argument, '@')) {
		location->is_signed = take(&text, '-');
		if (!strchr("1248", *text) || text[1] != '@')
			return "that argument is not an integer or a pointer";
		location->size = *text - '0';
		text += 2;
	}
	return parse_operand(binary, text, location);
}
