spent-top(1)

# NAME

spent-top - watch where a process's time is going

# SYNOPSIS

@USAGE@

# DESCRIPTION

Traces as *spent-stat*(1) does, shows the tables on the terminal as they change, and prints the
totals at the end. *q* quits.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

That of the command after *--*, if there is one, or else 0. It is 2 if spent itself fails.

# SEE ALSO

*spent*(1), and in its manual _top.md_.
