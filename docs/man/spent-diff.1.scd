spent-diff(1)

# NAME

spent-diff - show what got slower between two runs

# SYNOPSIS

@USAGE@

# DESCRIPTION

Compares two recordings or JSON summaries by the exclusive time of each region. With
*--fail-above* it can gate a build.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

0; 1 if *--fail-above* was exceeded; 2 on an error.

# SEE ALSO

*spent*(1), and in its manual _slower-compile.md_.
