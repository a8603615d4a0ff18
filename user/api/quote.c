#include "api/quote.h"

#include <glib.h>
#include <string.h>

#define PLAIN G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_+-.,/:@"

char *quote_for_shell(const char *word)
{
	return word[0] && !word[strspn(word, PLAIN)] ? g_strdup(word) : g_shell_quote(word);
}
