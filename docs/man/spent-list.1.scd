spent-list(1)

# NAME

spent-list - show what can be traced, and at what price

# SYNOPSIS

@USAGE@

# DESCRIPTION

Lists the functions of a binary or a process that match the patterns, with the places of their
probes and the price of one call, or the reason why they cannot be traced. It puts no probe in the
process.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

0, or 2 on an error.

# SEE ALSO

*spent*(1), and in its manual _selectors.md_.
