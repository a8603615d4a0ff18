spent-presets(1)

# NAME

spent-presets - list and explain the built-in sets of regions

# SYNOPSIS

@USAGE@

# DESCRIPTION

Lists the presets that *--preset* takes. With a name, prints that preset's rules, which can be saved
and edited. With a file, checks it for mistakes.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

0, or 2 on an error.

# SEE ALSO

*spent*(1), and in its manual _presets.md_, _regions.md_.
