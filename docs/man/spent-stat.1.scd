spent-stat(1)

# NAME

spent-stat - trace a process or a command, and print where its time went

# SYNOPSIS

@USAGE@

# DESCRIPTION

Counts and times calls until the target ends, *-d* passes or Ctrl-C is pressed. It then removes its
probes and prints a table, ranked by exclusive time less what the probes took.

Given only a process, it samples it first and traces the functions that explain its time. A function
too hot for *--max-overhead* is traced in short windows, and its figures are marked as estimates
with ~.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

That of the command after *--*, if there is one, or else 0. It is 2 if spent itself fails.

# SEE ALSO

*spent*(1), and in its manual _tracing.md_, _finding.md_, _selectors.md_, _fields.md_, _monitoring.md_.
