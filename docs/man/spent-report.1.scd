spent-report(1)

# NAME

spent-report - print the tables of recordings or summaries

# SYNOPSIS

@USAGE@

# DESCRIPTION

Prints the tables of recordings or JSON summaries, and merges several. A window, a thread and
questions about single calls need a recording. It needs neither privileges nor the traced program.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

0, or 2 on an error.

# SEE ALSO

*spent*(1), and in its manual _questions.md_, _fields.md_.
