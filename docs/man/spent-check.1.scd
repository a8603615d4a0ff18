spent-check(1)

# NAME

spent-check - show what this kernel and user allow

# SYNOPSIS

@USAGE@

# DESCRIPTION

Tries each feature of the kernel that tracing uses, and says what is missing.

# OPTIONS

@OPTIONS@
# EXAMPLES

@EXAMPLES@
# EXIT STATUS

0; 1 if tracing cannot work; 2 on an error.

# SEE ALSO

*spent*(1), and in its manual _privileges.md_.
