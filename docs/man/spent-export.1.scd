spent-export(1)

# NAME

spent-export - write recordings as a page, or for other tools

# SYNOPSIS

@USAGE@

# DESCRIPTION

Writes recordings or JSON summaries in another format. Without *--format*, the end of the output's
name chooses it.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

0, or 2 on an error.

# SEE ALSO

*spent*(1), and in its manual _exports.md_.
