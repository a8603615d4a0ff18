/*
 * Markers for spent: named regions, counters and values. Header only, for C and C++.
 *
 *	void load(struct file *file)
 *	{
 *		SPENT_SCOPE("load");
 *		SPENT_VALUE("file size", file->size);
 *	}
 *
 * A marker is a standard USDT probe of the provider `spent`, so bpftrace and gdb see it too. While
 * nothing traces it, it is two nops and the loading of its arguments into registers.
 *
 * Define SPENT_GROUP as a string literal to put the markers that follow in a group. Define
 * SPENT_NO_MARKS to compile all markers out, as they are on anything but x86-64 Linux; their
 * arguments are then not evaluated.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef SPENT_MARK_H
#define SPENT_MARK_H

#ifndef SPENT_GROUP
#define SPENT_GROUP ""
#endif

/* `name` is a string literal. A scope is a declaration, and ends with its block. */
#define SPENT_SCOPE(name) SPENT_SCOPE_(begin, spent_end_, "" name, 0)
#define SPENT_BEGIN(name) SPENT_BEGIN_(begin, "" name, 0)
#define SPENT_END(name) SPENT_END_(end, "" name, 0)
#define SPENT_COUNT(name, amount) SPENT_NUMBER_(count, "" name, 0, amount)
#define SPENT_VALUE(name, number) SPENT_NUMBER_(value, "" name, 0, number)

/* Names made at run time: `length` bytes at `text`. A scope's must stay the same until it ends. */
#define SPENT_SCOPE_TEXT(text, length) SPENT_SCOPE_(begin_text, spent_end_text_, text, length)
#define SPENT_BEGIN_TEXT(text, length) SPENT_BEGIN_(begin_text, text, length)
#define SPENT_END_TEXT(text, length) SPENT_END_(end_text, text, length)
#define SPENT_COUNT_TEXT(text, length, amount) SPENT_NUMBER_(count_text, text, length, amount)
#define SPENT_VALUE_TEXT(text, length, number) SPENT_NUMBER_(value_text, text, length, number)

/* The same for the code's own developers: collected only with `--level developer`. */
#define SPENT_DEV_SCOPE(name) SPENT_SCOPE_(dev_begin, spent_dev_end_, "" name, 0)
#define SPENT_DEV_BEGIN(name) SPENT_BEGIN_(dev_begin, "" name, 0)
#define SPENT_DEV_END(name) SPENT_END_(dev_end, "" name, 0)
#define SPENT_DEV_COUNT(name, amount) SPENT_NUMBER_(dev_count, "" name, 0, amount)
#define SPENT_DEV_VALUE(name, number) SPENT_NUMBER_(dev_value, "" name, 0, number)
#define SPENT_DEV_SCOPE_TEXT(text, length) \
	SPENT_SCOPE_(dev_begin_text, spent_dev_end_text_, text, length)
#define SPENT_DEV_BEGIN_TEXT(text, length) SPENT_BEGIN_(dev_begin_text, text, length)
#define SPENT_DEV_END_TEXT(text, length) SPENT_END_(dev_end_text, text, length)
#define SPENT_DEV_COUNT_TEXT(text, length, amount) \
	SPENT_NUMBER_(dev_count_text, text, length, amount)
#define SPENT_DEV_VALUE_TEXT(text, length, number) \
	SPENT_NUMBER_(dev_value_text, text, length, number)

/* Nothing below is for direct use. */

#if defined(SPENT_NO_MARKS) || !defined(__x86_64__) || !defined(__linux__) || defined(__ILP32__)

#define SPENT_BEGIN_(probe, text, length) ((void)sizeof(text), (void)sizeof(length))
#define SPENT_END_(probe, text, length) SPENT_BEGIN_(probe, text, length)
#define SPENT_NUMBER_(probe, text, length, number) \
	(SPENT_BEGIN_(probe, text, length), (void)sizeof(number))
#define SPENT_SCOPE_(probe, end, text, length) SPENT_BEGIN_(probe, text, length)

#else

#ifdef __cplusplus
#define SPENT_CAST_(type, value) static_cast<type>(value)
#else
#define SPENT_CAST_(type, value) ((type)(value))
#endif

/*
 * Every kernel can probe the first nop. Linux 7.3 and later turn a probe on the second into a
 * system call, which is quicker.
 */
/* clang-format off */
#define SPENT_NOTE_(probe, arguments) \
	"990: nop\n" \
	".byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0\n" \
	".pushsection .note.stapsdt, \"?\", \"note\"\n" \
	".balign 4\n" \
	".4byte 8, 992f - 991f, 3\n" \
	".asciz \"stapsdt\"\n" \
	"991: .8byte 990b, _.stapsdt.base, 0\n" \
	".asciz \"spent\", \"" #probe "\", \"" arguments "\"\n" \
	"992: .balign 4\n" \
	".popsection\n" \
	".ifndef _.stapsdt.base\n" \
	".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n" \
	".weak _.stapsdt.base\n" \
	".hidden _.stapsdt.base\n" \
	"_.stapsdt.base: .space 1\n" \
	".size _.stapsdt.base, 1\n" \
	".popsection\n" \
	".endif"

/* Never in memory: a tracer would need the symbol table to find a variable. */
#define SPENT_TEXT_(value) "r"(SPENT_CAST_(const char *, value))
#define SPENT_LONG_(value) "nr"(SPENT_CAST_(long, value))

/* Clobbering memory keeps the compiler from moving a region's work out of it. */
#define SPENT_BEGIN_(probe, text, length) \
	__asm__ __volatile__(SPENT_NOTE_(probe, "8@%0 -8@%1 8@%2 8@%3 -8@%4") \
		: : SPENT_TEXT_(text), SPENT_LONG_(length), SPENT_TEXT_("" SPENT_GROUP), \
		    SPENT_TEXT_(__FILE__), SPENT_LONG_(__LINE__) : "memory")
#define SPENT_END_(probe, text, length) \
	__asm__ __volatile__(SPENT_NOTE_(probe, "8@%0 -8@%1") \
		: : SPENT_TEXT_(text), SPENT_LONG_(length) : "memory")
#define SPENT_NUMBER_(probe, text, length, number) \
	__asm__ __volatile__(SPENT_NOTE_(probe, "8@%0 -8@%1 8@%2 -8@%3") \
		: : SPENT_TEXT_(text), SPENT_LONG_(length), SPENT_TEXT_("" SPENT_GROUP), \
		    SPENT_LONG_(number) : "memory")
/* clang-format on */

struct spent_scope_ {
	const char *text;
	long length;
};

#define SPENT_ENDER_(function, probe) \
	static __inline__ __attribute__((always_inline, unused)) void function( \
		const struct spent_scope_ *scope) \
	{ \
		SPENT_END_(probe, scope->text, scope->length); \
	}

SPENT_ENDER_(spent_end_, end)
SPENT_ENDER_(spent_end_text_, end_text)
SPENT_ENDER_(spent_dev_end_, dev_end)
SPENT_ENDER_(spent_dev_end_text_, dev_end_text)

#define SPENT_JOIN_(a, b) a##b
#define SPENT_UNIQUE_(number) SPENT_JOIN_(spent_scope_, number)
#define SPENT_NAMED_SCOPE_(scope, probe, end, start, size) \
	const struct spent_scope_ scope \
		__attribute__((cleanup(end), unused)) = { start, SPENT_CAST_(long, size) }; \
	SPENT_BEGIN_(probe, scope.text, scope.length)
#define SPENT_SCOPE_(probe, end, text, length) \
	SPENT_NAMED_SCOPE_(SPENT_UNIQUE_(__COUNTER__), probe, end, text, length)

#endif
#endif
