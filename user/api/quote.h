/* Words for command lines that we suggest. */
#pragma once

/* `word` as it must be typed in a shell: quoted only if need be. The caller frees it. */
char *quote_for_shell(const char *word);
