#include "plan/pattern.h"

#include <string.h>

#include "binary/name.h"

enum step_kind {
	STEP_BYTE,
	STEP_SET,
	STEP_STAR,
	STEP_END,
};

struct step {
	uint8_t kind, byte;
	uint8_t set[32];
};

struct pattern {
	char *text;
	GArray *steps;
	GPtrArray *words;     /* that a mangled name must spell out to match */
	struct sketch sketch; /* of those */
	bool wild;
	GString *stem, *form;
};

/* What demanglers print that the mangled name does not spell out. */
static const char generated_words[] =
	"void wchar_t bool unsigned short long __int128 double __float128 _Float16 _Float32x "
	"_Float64x _Float128 bfloat16_t decimal32 decimal64 decimal128 half char8_t char16_t "
	"char32_t decltype nullptr auto float const volatile restrict noexcept throw _Complex "
	"_Imaginary __vector std allocator basic_string char_traits basic_istream basic_ostream "
	"basic_iostream operator new delete co_await sizeof alignof static_cast dynamic_cast "
	"const_cast reinterpret_cast typeid anonymous namespace lambda unnamed type default arg "
	"parm this true false literal abi non virtual thunk to covariant return TLS init function "
	"wrapper for transaction clone transaction_safe typename template class requires friend "
	"global constructors destructors keyed hidden alias initializer module _Sat _Accum _Fract "
	"closure shim dyn mut unsafe extern fn as str isize usize i8 i16 i32 i64 i128 u8 u16 u32 "
	"u64 u128 f32 f64 ull";

static void add_step(GArray *steps, enum step_kind kind, char byte)
{
	struct step step = { .kind = kind, .byte = byte };

	memset(step.set, 0xff, sizeof(step.set));
	g_array_append_val(steps, step);
}

/* Returns the closing bracket, or NULL if `open` begins no set. */
static const char *add_set(GArray *steps, const char *open)
{
	const char *close = strchr(open, ']');
	bool negated = open[1] == '!' || open[1] == '^';
	const uint8_t *at = (const uint8_t *)open + 1 + negated;
	struct step step = { .kind = STEP_SET };

	if (!close || (const char *)at == close || g_str_has_prefix(open, "[abi:") ||
	    g_str_has_prefix(open, "[...]"))
		return NULL;
	for (; *at != ']'; at++) {
		unsigned first = *at;

		if (at[1] == '-' && at[2] != ']')
			at += 2;
		for (unsigned byte = first; byte <= *at; byte++)
			step.set[byte / 8] |= 1 << byte % 8;
	}
	for (size_t i = 0; negated && i < sizeof(step.set); i++)
		step.set[i] ^= 0xff;
	g_array_append_val(steps, step);
	return close;
}

static bool is_go_receiver(const char *text, const char *star)
{
	return star - text >= 2 && star[-2] == '.' && star[-1] == '(' && g_ascii_isalpha(star[1]);
}

static void end_word(struct pattern *pattern, GString *word)
{
	if (word->len > 1 && !g_ascii_isdigit(*word->str) && !strstr(generated_words, word->str)) {
		g_ptr_array_add(pattern->words, g_strdup(word->str));
		sketch_add(&pattern->sketch, word->str);
	}
	g_string_truncate(word, 0);
}

static void compile(struct pattern *pattern)
{
	g_autoptr(GString) word = g_string_new(NULL);

	for (const char *at = pattern->text, *close; *at; at++) {
		if (g_ascii_isalnum(*at) || *at == '_')
			g_string_append_c(word, *at);
		else
			end_word(pattern, word);
		if (*at == '*' && !is_go_receiver(pattern->text, at))
			add_step(pattern->steps, STEP_STAR, 0);
		else if (*at == '?')
			add_step(pattern->steps, STEP_SET, 0);
		else if (*at == '[' && (close = add_set(pattern->steps, at)))
			at = close;
		else if (*at == '\\' && at[1] && at[1] != ' ')
			add_step(pattern->steps, STEP_BYTE, *++at);
		else if (*at != ' ')
			add_step(pattern->steps, STEP_BYTE, *at);
	}
	end_word(pattern, word);
	for (size_t i = 0; i < pattern->steps->len; i++)
		pattern->wild |= g_array_index(pattern->steps, struct step, i).kind != STEP_BYTE;
	add_step(pattern->steps, STEP_END, 0);
}

struct pattern *pattern_create(const char *text)
{
	struct pattern *pattern = g_new0(struct pattern, 1);

	pattern->text = g_strdup(text);
	pattern->steps = g_array_new(FALSE, FALSE, sizeof(struct step));
	pattern->words = g_ptr_array_new_with_free_func(g_free);
	pattern->stem = g_string_new(NULL);
	pattern->form = g_string_new(NULL);
	compile(pattern);
	return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
	if (!pattern)
		return;
	g_string_free(pattern->stem, TRUE);
	g_string_free(pattern->form, TRUE);
	g_ptr_array_unref(pattern->words);
	g_array_unref(pattern->steps);
	g_free(pattern->text);
	g_free(pattern);
}

const char *pattern_text(const struct pattern *pattern)
{
	return pattern->text;
}

struct sketch pattern_sketch(const struct pattern *pattern)
{
	return pattern->sketch;
}

static const char *skip_spaces(const char *text)
{
	while (*text == ' ')
		text++;
	return text;
}

static bool step_takes(const struct step *step, uint8_t byte)
{
	return step->kind == STEP_BYTE
		       ? step->byte == byte
		       : step->kind == STEP_SET && step->set[byte / 8] >> byte % 8 & 1;
}

/* Going back to the latest star is enough, so the time is never exponential. */
static bool run_steps(const struct step *step, const char *name)
{
	const struct step *after_star = NULL;
	const char *retry = NULL;

	while (*(name = skip_spaces(name))) {
		if (step->kind == STEP_STAR) {
			after_star = ++step;
			retry = name;
			if (step->kind == STEP_END)
				return true;
		} else if (step_takes(step, *name)) {
			step++;
			name++;
		} else if (after_star) {
			step = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	while (step->kind == STEP_STAR)
		step++;
	return step->kind == STEP_END;
}

static bool equal_but_for_spaces(const char *a, const char *b)
{
	while (*(a = skip_spaces(a)) == *(b = skip_spaces(b)) && *a) {
		a++;
		b++;
	}
	return *a == *b;
}

enum match pattern_match(const struct pattern *pattern, const char *name)
{
	if (equal_but_for_spaces(pattern->text, name))
		return MATCH_EXACT;
	if (!run_steps((const struct step *)pattern->steps->data, name))
		return MATCH_NONE;
	return pattern->wild ? MATCH_GLOB : MATCH_EXACT;
}

/* On texts this short, strstr() spends most of its time getting ready. */
static bool contains(const char *text, const char *word)
{
	for (; (text = strchr(text, word[0])); text++)
		if (text[1] == word[1] && g_str_has_prefix(text, word))
			return true;
	return false;
}

bool pattern_may_match(const struct pattern *pattern, const char *mangled)
{
	/* Namespaces come first, and rule out the least. */
	for (size_t i = pattern->words->len; i-- > 0;)
		if (!contains(mangled, pattern->words->pdata[i]))
			return false;
	return true;
}

void strip_templates(GString *name)
{
	size_t kept = 0, depth = 0;

	for (const char *at = name->str; *at; at++) {
		/* In Rust a path can begin with `<T as Trait>`. */
		bool operator_name = kept >= 8 && memcmp(name->str + kept - 8, "operator", 8) == 0;
		size_t sign = operator_name && !depth ? strspn(at, "<=>-") : 0;

		if (sign) {
			memmove(name->str + kept, at, sign);
			kept += sign;
			at += sign - 1;
		} else if (*at == '[' && g_str_has_prefix(at, "[abi:") && strchr(at, ']')) {
			at = strchr(at, ']');
		} else if (*at == '<' && kept) {
			depth++;
		} else if (*at == '>' && depth) {
			depth -= at[-1] != '-';
		} else if (!depth) {
			name->str[kept++] = *at;
		}
	}
	g_string_truncate(name, kept);
	if (g_str_has_suffix(name->str, "::"))
		g_string_truncate(name, kept - 2);
}

void symbol_stem(const struct symbol *symbol, GString *raw)
{
	size_t length = symbol->flags & SYMBOL_SUFFIXED ? name_split(symbol->name).length
							: strlen(symbol->name);

	g_string_append_len(g_string_truncate(raw, 0), symbol->name, (gssize)length);
}

static void try_form(const struct pattern *pattern, const char *name, enum match *best)
{
	enum match match = pattern_match(pattern, name);

	*best = MAX(*best, match);
}

static void try_source_names(struct pattern *pattern, const char *mangled, enum match *best)
{
	GString *form = pattern->form;

	if (!name_demangle(mangled, NAME_BARE, form))
		return;
	try_form(pattern, form->str, best);
	strip_templates(form);
	try_form(pattern, form->str, best);
	name_demangle(mangled, NAME_TYPED, form);
	try_form(pattern, form->str, best);
	name_demangle(mangled, NAME_FULL, form);
	try_form(pattern, form->str, best);

	const char *close = strrchr(form->str, ')');

	if (close && close[1] == ' ')
		try_form(pattern, g_string_truncate(form, close + 1 - form->str)->str, best);
}

enum match pattern_match_symbol(struct pattern *pattern, const struct symbol *symbol)
{
	if (!pattern_may_match(pattern, symbol->name))
		return MATCH_NONE;

	enum match best = pattern_match(pattern, symbol->name);

	if (best && (best == MATCH_EXACT || !strpbrk(pattern->text, "(<[")))
		return best;
	symbol_stem(symbol, pattern->stem);

	char *stem = pattern->stem->str;
	char *open = symbol->flags & SYMBOL_GO ? strchr(stem, '[') : NULL;
	char *close = open ? strrchr(open, ']') : NULL;

	try_form(pattern, stem, &best);
	try_source_names(pattern, stem, &best);
	if (close) {
		g_string_erase(pattern->stem, open - stem, close + 1 - open);
		try_form(pattern, stem, &best);
	}
	return best;
}
